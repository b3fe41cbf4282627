package cycle

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"time"

	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/notice"
	"gpu-textfile-collector/internal/write/state"
)

const (
	// serviceGone is how long after its last cycle a service gives way to any other publisher.
	serviceGone = 5 * time.Minute
	// sideLasts is how long side accounts go on by themselves, so that cron's never fall.
	sideLasts = 10 * time.Minute
)

func sideDir(stateDir string) string { return filepath.Join(stateDir, "side") }

// accounts are a state under its lock.
type accounts struct {
	state.State
	store   *state.Store
	options fold.Options
	loadErr error
}

func (a *accounts) save() error { return a.store.Save(a.State) }

// openAccounts locks and loads the state that this run may change.
func (r *Runner) openAccounts(ctx context.Context) (*accounts, error) {
	a := &accounts{store: &r.main, options: r.Fold}
	var main state.State
	if !r.Service || !r.Output.lasting() {
		var err error
		// Whose accounts these are is unknown while they cannot be read.
		if main, err = r.main.Peek(r.Root); r.onlyLooks(&main) || err != nil && r.Output.Print != nil && !state.Damaged(err) {
			a.store = &r.side
		}
	}
	unsaved, err := a.store.Lock(ctx)
	if err != nil {
		return nil, err
	}
	var warning error
	if a.State, warning, a.loadErr = a.store.Load(r.Root); warning != nil {
		r.journal.log.Warn(warning.Error())
	}
	if a.store == &r.side && (a.Uptime == 0 || main.Uptime-a.Uptime > sideLasts) {
		a.State.State, a.Folder = main.State, main.Folder
	}
	if unsaved {
		a.store.Sweep()
	}
	if unsaved || warning != nil || a.loadErr != nil || a.store == &r.side {
		a.Workers = worker.WithStrays(a.Workers)
	}
	if p := a.Publisher; p.Service && !r.Service && r.DefaultAccounting {
		a.options.Ledger.ExcludeShared, a.options.Ledger.Retention = p.ExcludeShared, p.Retention
	}
	if p := a.Publisher; p.Service && !r.Service {
		a.options.Usage.On = !p.NoUsage
	}
	if a.store == &r.side {
		a.options.Usage.On, a.Usage = false, usage.State{} // nothing would write its records
	}
	r.journal.resume(a.Logged)
	return a, nil
}

// onlyLooks reports whether this run puts its metrics elsewhere than the accounts' publisher does.
func (r *Runner) onlyLooks(main *state.State) bool {
	p := main.Publisher
	if !r.Output.lasting() {
		return r.Output.Print != nil && p.At > 0
	}
	elsewhere := !r.Output.Files || p.Folder == "" || r.Output.Directory != "" && !sameFolder(r.Output.Directory, p.Folder)
	return elsewhere && p.Service && host.Uptime()-p.At < serviceGone
}

// keep saves the state and then, from the host's own accounts, what must outlive a reboot.
// A state that is not saved is noted in the view.
func (r *Runner) keep(a *accounts, v *fold.View) []notice.Notice {
	if err := a.save(); err != nil && a.loadErr == nil {
		v.Failures = append(v.Failures, stateFailure(err))
	}
	if a.store == &r.side || v.Failed(observed.FromSavedState) {
		return nil
	}
	r.saved = v
	r.clearHooks(v)
	historyChanged := r.writeHistory(&a.State, v)
	recordsChanged, notices := r.writeRecords(&a.State, v)
	if historyChanged || recordsChanged {
		_ = a.save() // what is written again has the same id
	}
	return notices
}

func stateFailure(err error) observed.Failure {
	return observed.Failure{
		Source: observed.FromSavedState, What: "state", Cause: err.Error(), Forbidden: errors.Is(err, fs.ErrPermission),
		Advice: "energy, workload and Xid counters are left out until it can be used, or --state.directory names another folder",
	}
}
