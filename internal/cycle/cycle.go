// Package cycle runs the program's one job: read the GPUs and the host, save the state, and
// publish the metrics.
package cycle

import (
	"context"
	"io"
	"log/slog"
	"maps"
	"runtime"
	"time"

	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
	"gpu-textfile-collector/internal/write/state"
)

// Config is what the command line decides.
type Config struct {
	Source   worker.Target
	Timeout  time.Duration
	KeepOpen bool
	Interval time.Duration

	Root     host.Root
	StateDir string

	Collectors      []collector.Collector
	Ledger          ledger.Options
	Shares          shares.Options
	DefaultShares   int
	OmitUnsupported bool

	Output Output
	// Unattended logs a lasting fault when it starts and when it ends, not in every cycle.
	Unattended bool
}

// Output says where the metrics go.
type Output struct {
	// Files writes to Directory, which is detected if empty.
	Files     bool
	Directory string
	Split     bool
	// Print, if set, receives the metrics as text.
	Print io.Writer
	// Serve, if set, receives the metrics as text, or nil after a cycle that has none.
	Serve func([]byte)
}

// An Outcome is how a cycle went.
type Outcome int

// The outcomes.
const (
	Healthy Outcome = iota
	// Degraded is published, but the driver or a GPU is down, or the state was not saved.
	Degraded
	Unpublished
)

// A Runner runs cycles, one at a time.
type Runner struct {
	Config
	store     state.Store
	driver    worker.Client
	resolver  *workload.Resolver
	kernelLog xid.Reader
	journal   journal
	// unsavedWorkers stands in for the state's records while those cannot be saved.
	unsavedWorkers []worker.Record
}

// New returns a Runner. Close it after the last cycle.
func New(cfg Config, log *slog.Logger) *Runner {
	return &Runner{
		Config:    cfg,
		store:     state.Store{Dir: cfg.StateDir},
		driver:    worker.Client{Source: cfg.Source, Timeout: cfg.Timeout, KeepOpen: cfg.KeepOpen && cfg.Interval > 0, Log: log},
		resolver:  workload.NewResolver(cfg.Root),
		kernelLog: xid.Reader{Root: cfg.Root},
		journal:   journal{log: log, changesOnly: cfg.Unattended},
	}
}

// Close releases the driver and the kernel log.
func (r *Runner) Close() {
	r.driver.Close()
	r.kernelLog.Close()
}

// Run runs one cycle. If the context ends first, it publishes nothing.
func (r *Runner) Run(ctx context.Context) Outcome {
	begin := time.Now()
	unsaved, err := r.store.Lock(ctx)
	if err != nil {
		if ctx.Err() == nil {
			r.journal.add(failure("lock", err))
			r.serve(nil)
		}
		return Unpublished
	}
	defer r.store.Unlock()
	defer r.driver.Reap() // under the lock, so that the next run does not take a live worker for a stuck one

	st, err := r.store.Load(r.Root.BootID())
	if err != nil {
		r.journal.log.Warn(err.Error())
	}
	r.journal.resume(st.Logged)
	if r.unsavedWorkers != nil {
		st.Workers = r.unsavedWorkers
	}
	if unsaved || err != nil {
		st.Workers = worker.WithStrays(st.Workers)
	}

	in, faults := r.Observe(ctx, &st)
	if ctx.Err() != nil {
		_ = r.save(st) // for the worker's record; a later run finds it as a stray otherwise
		return Unpublished
	}
	dir, dirErr := r.findFolder(&st)

	// The state goes first: a crash between the two delays a joule, but never counts it twice.
	outcome := Healthy
	saveErr := r.save(st)
	if saveErr != nil {
		in.Failed |= collector.SavedState
		faults = append(faults, failure("state", saveErr))
	}
	if saveErr != nil || in.Snapshot.Degraded() {
		outcome = Degraded
	}
	in.Finished, in.Duration = time.Now(), time.Since(begin)
	if err := r.publish(collector.Gather(r.Collectors, in), dir, dirErr); err != nil {
		outcome = Unpublished
		faults = append(faults, failure("output", err))
	}

	r.journal.update(faults, in.Snapshot.Fault != nil)
	// A run by hand leaves the record of what was logged to the timer.
	if r.Unattended && saveErr == nil && !maps.Equal(r.journal.logged, st.Logged) {
		st.Logged = maps.Clone(r.journal.logged)
		_ = r.save(st) // at worst, the fault is logged again
	}
	r.journal.log.Debug("cycle done", "duration", time.Since(begin), "gpus", len(in.Snapshot.Devices), "processes", len(in.Ledger.Processes),
		"goroutines", runtime.NumGoroutine())
	return outcome
}

func (r *Runner) save(st state.State) error {
	err := r.store.Save(st)
	if r.unsavedWorkers = nil; err != nil {
		r.unsavedWorkers = st.Workers
	}
	return err
}
