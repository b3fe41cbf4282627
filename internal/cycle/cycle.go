// Package cycle runs the program's one job in four steps: read, fold, render, write.
package cycle

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle/owner"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/notice"
	"gpu-textfile-collector/internal/write/jobnotes"
	"gpu-textfile-collector/internal/write/state"
)

// An Outcome is how a cycle went.
type Outcome int

// The outcomes.
const (
	Healthy Outcome = iota
	// Degraded means that the metrics were published, but the driver or a GPU is down, or the state was not saved.
	Degraded
	Unpublished
)

// A Runner runs cycles, one at a time.
type Runner struct {
	Config
	// Wrote is the main file that was last written, if any.
	Wrote string

	reader  *read.Reader
	journal *journal
	// main holds the host's counters, and copy those of runs that must not change them.
	main, copy state.Store
	// looked is the state after the last Look.
	looked *state.State
	// saved is the view of the last cycle whose state was saved as the host's own.
	saved *fold.View
}

// New returns a Runner. Close it after the last cycle.
func New(cfg Config, log *slog.Logger) *Runner {
	r := &Runner{Config: cfg, journal: newJournal(log, cfg.Service || cfg.Interval > 0)}
	r.main.Dir = cfg.StateDir
	r.copy.Dir = copyDir(cfg.StateDir)
	need, sources := cfg.needs()
	r.reader = read.New(cfg.Config, need, sources, r.journal.log)
	return r
}

// Close releases the driver and the host's files.
func (r *Runner) Close() {
	r.reader.Close()
	r.journal.flush()
}

// Run runs one cycle. If the context ends first, it publishes nothing.
func (r *Runner) Run(ctx context.Context) Outcome {
	begin := time.Now()
	// A reader of the log or of the printed metrics can block, so both wait until the lock is free.
	defer r.journal.flush()
	if r.Interval == 0 {
		r.reader.Driver.Prepare() // the worker starts up while the state is read
	}
	outcome, text := r.runLocked(ctx)
	if r.Output.Serve != nil && ctx.Err() == nil {
		r.Output.Serve(text)
	}
	if r.Output.Print != nil && text != nil {
		if err := r.print(ctx, text); err != nil {
			r.journal.add(notice.Error("print", err))
			outcome = Unpublished
		}
	}
	r.journal.log.Debug("cycle done", "duration", time.Since(begin), "goroutines", runtime.NumGoroutine())
	return outcome
}

// runLocked returns the metrics as text if they are to be printed or served.
func (r *Runner) runLocked(ctx context.Context) (Outcome, []byte) {
	c, err := r.openCounters(ctx)
	if err != nil {
		if ctx.Err() == nil {
			r.journal.add(notice.Error("lock", err))
		}
		return Unpublished, nil
	}
	defer c.store.Unlock()
	defer r.reader.Driver.Reap() // under the lock, so that the next run does not take a live worker for a stuck one

	// Read.
	o := r.read(ctx, &c.State, c.loadErr)
	if o == nil {
		_ = c.save() // so that the next run knows of a worker that is stuck
		return Unpublished, nil
	}
	if c.Role == owner.Owns && c.loadErr == nil {
		r.takeOwnership(c)
	} else if c.outputErr == nil {
		c.outputErr = r.checkOtherWriter(c, false)
	}

	// Fold.
	var view *fold.View
	c.State.State, view = fold.Fold(c.State.State, o, c.foldOptions(r.Fold))
	if r.KeepOpenWhileBusy && !view.DriverMayStayOpen() {
		c.Workers = r.reader.Driver.Release(c.Workers)
	}

	// The state is written first: a crash after it delays a joule, but never counts it twice.
	notices := r.save(c, view)
	outcome := Healthy
	if view.Failed(observed.FromSavedState) || view.Snapshot.Degraded() {
		outcome = Degraded
	}

	// Render and write.
	var text []byte
	if r.Output.hasMetrics() {
		text, err = r.publish(collector.Render(r.Collectors, view, r.Render), c)
	}
	if err != nil {
		outcome = Unpublished
		notices = append(notices, notice.Error("output", err))
	}
	r.report(c, view, slices.Concat(r.Notices(view), notices))
	return outcome, text
}

// read takes an observation, and records its worker in the state. It is nil if the context ends.
func (r *Runner) read(ctx context.Context, st *state.State, loadErr error) *observed.Observation {
	failures := r.recallHealth(st)
	if r.FollowsJobs() && !st.Allocations.Resumed {
		st.Allocations = st.Allocations.Resume(jobnotes.Running(r.DataDir, st.BootID), host.Uptime()+r.ClockOffset)
	}
	if loadErr != nil {
		failures = append(failures, stateFailure(loadErr))
	}
	o := r.reader.Read(ctx, st.BootID, &st.State, &st.Memory)
	if o != nil {
		o.Failures = append(o.Failures, failures...)
	}
	return o
}

// Notices returns the faults in a view that are to be logged.
func (r *Runner) Notices(v *fold.View) []notice.Notice {
	return append(notice.Of(v, r.KeepOpen && r.Interval > 0, r.journal.logged), r.dcgmExporterNotices(v)...)
}
