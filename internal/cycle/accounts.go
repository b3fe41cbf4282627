package cycle

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/notice"
	"gpu-textfile-collector/internal/write/state"
)

func sideDir(stateDir string) string { return filepath.Join(stateDir, "side") }

// accounts are a state under its lock.
type accounts struct {
	state.State
	store   *state.Store
	options fold.Options
	loadErr error
}

func (a *accounts) save() error {
	if a.loadErr != nil {
		return a.loadErr
	}
	return a.store.Save(a.State)
}

// openAccounts locks and loads the state that this run may change.
func (r *Runner) openAccounts(ctx context.Context) (*accounts, error) {
	a := &accounts{store: &r.main, options: r.Fold}
	var main state.State
	var peekErr error
	if !r.Service || !r.Output.lasting() {
		if main, peekErr = r.main.Peek(r.Root); r.onlyLooks(main) {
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
	} else if peekErr != nil { // so whose accounts these are is unknown
		a.State, a.loadErr = state.New(a.BootID), peekErr
	}
	if unsaved {
		a.store.Sweep()
	}
	if unsaved || warning != nil || a.loadErr != nil || a.store == &r.side {
		a.Workers = worker.WithStrays(a.Workers)
	}
	if a.store == &r.side {
		if main.Uptime > a.Uptime {
			a.State.State, a.Folder = main.State, main.Folder
		}
		a.options.Usage.On, a.Usage = false, usage.State{} // nothing would write its records
	} else {
		r.followPublisher(a)
	}
	r.journal.resume(a.Logged)
	return a, nil
}

// onlyLooks reports whether this run puts its metrics elsewhere than a publisher that has the better claim.
func (r *Runner) onlyLooks(main state.State) bool {
	p := main.Publisher
	switch {
	case !p.Live(host.Uptime()):
		return false
	case !r.Output.lasting():
		return r.Output.Print != nil && (!p.Prints || p.Outranks(r.asPublisher()))
	case !p.Outranks(r.asPublisher()):
		return false
	default:
		folder, _ := r.Folder(&main) // without one, it is elsewhere
		return folder == "" || !host.SameFile(folder, p.Folder)
	}
}

// followPublisher has a run that is not the publisher keep the accounts by the publisher's rules,
// unless it names its own.
func (r *Runner) followPublisher(a *accounts) {
	p := a.Publisher
	elsewhere := p.Live(host.Uptime()) && r.Output.Directory != "" && !host.SameFile(r.Output.Directory, p.Folder)
	if !p.Outranks(r.asPublisher()) && (r.Service || !elsewhere) {
		return
	}
	if !r.GivenShared {
		a.options.Ledger.ExcludeShared = p.ExcludeShared
	}
	if !r.GivenRetention {
		a.options.Ledger.Retention = p.Retention
	}
	if p.Service {
		a.options.Usage.On = !p.NoUsage
	}
}

func (r *Runner) asPublisher() state.Publisher {
	return state.Publisher{Service: r.Service, Interval: r.Interval, Prints: !r.Output.lasting()}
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
	if p := a.Publisher; r.Output.lasting() && (p.Service || p.Interval > 0) && p.At == p.MovedAt {
		state.RememberFolder(r.DataDir, p.Folder)
	}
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
