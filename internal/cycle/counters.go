package cycle

import (
	"context"
	"path/filepath"

	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/cycle/owner"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/state"
)

// copyDir holds the state of the runs that must not change the host's counters.
func copyDir(stateDir string) string { return filepath.Join(stateDir, "side") }

// counters are a state under its lock, and what this run may do with it.
type counters struct {
	state.State
	owner.Decision
	store   *state.Store
	loadErr error
	// outputDir is where this run's files go, unless there is an outputErr.
	outputDir string
	outputErr error
}

func (c *counters) save() error {
	if c.loadErr != nil {
		return c.loadErr
	}
	return c.store.Save(c.State)
}

// foldOptions returns the run's options with the settings that the decision gave it.
func (c *counters) foldOptions(own fold.Options) fold.Options {
	own.Usage = !c.NoUsage && c.Role != owner.Copy // nothing would write a copy's records
	own.Ledger.ExcludeShared = c.ExcludeShared
	own.Ledger.Retention = c.ProcessRetention
	return own
}

// openCounters locks and loads the state that this run may change.
func (r *Runner) openCounters(ctx context.Context) (*counters, error) {
	// The role is decided without the lock, so that a run on a copy never makes the owner wait.
	c := &counters{store: &r.main}
	main, peekErr := r.main.Peek(r.Root)
	c.outputDir, c.outputErr = r.OutputDir(&main)
	c.Decision = r.decide(r.lastOwner(&main), c.outputDir)
	if c.Role == owner.Copy {
		c.store = &r.copy
	}

	unsaved, err := c.store.Lock(ctx)
	if err != nil {
		return nil, err
	}
	var warning error
	c.State, warning, c.loadErr = c.store.Load(r.Root)
	if warning != nil {
		r.journal.log.Warn(warning.Error())
	} else if peekErr != nil {
		// The role was decided without knowing the owner, so this run must not save.
		c.State = state.New(c.BootID)
		c.loadErr = peekErr
	}
	if unsaved {
		c.store.Sweep()
	}
	stateMayLackWorkers := unsaved || warning != nil || c.loadErr != nil || c.Role == owner.Copy
	if stateMayLackWorkers {
		c.Workers = worker.WithStrays(c.Workers)
	}
	if c.Role == owner.Copy && main.Uptime > c.Uptime {
		c.State.State = main.State
		c.Usage = usage.State{}
	}
	c.DetectedDir = main.DetectedDir
	r.journal.resume(c.Logged)
	return c, nil
}

// lastOwner returns the owner in the state or, before the boot's first cycle, in the data directory.
func (r *Runner) lastOwner(st *state.State) owner.Owner {
	if st.Owner.At != 0 {
		return st.Owner
	}
	return state.RecallOwner(r.DataDir)
}

func (r *Runner) decide(last owner.Owner, outputDir string) owner.Decision {
	sameDirectory := outputDir != "" && host.SameFile(outputDir, last.Directory)
	return owner.Decide(r.asRun(outputDir), last, sameDirectory, host.Uptime())
}

func (r *Runner) asRun(outputDir string) owner.Run {
	return owner.Run{
		Service:        r.Service,
		Interval:       r.Interval,
		Directory:      absolute(outputDir),
		OnlyPrints:     r.Output.onlyPrints(),
		Hook:           r.Output.isHook(),
		NamesRetention: r.NamesUsageRetention,
		Settings: owner.Settings{
			DataDir:          absolute(r.DataDir),
			NoUsage:          !r.Fold.Usage,
			ExcludeShared:    r.Fold.Ledger.ExcludeShared,
			ProcessRetention: r.Fold.Ledger.Retention,
			UsageRetention:   new(r.UsageRetention),
		},
	}
}

func absolute(path string) string {
	if path == "" {
		return ""
	}
	abs, _ := filepath.Abs(path) // without a working directory, nothing can be written there either
	return abs
}
