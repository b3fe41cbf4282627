package cycle

import (
	"context"
	"time"

	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/state"
)

// Look reads and folds as a cycle does, from the service's state. It takes no lock, saves
// nothing, and starts no worker beside a stuck one. The view is nil if the context ends first.
// A state that cannot be read is among its failures.
func (r *Runner) Look(ctx context.Context) (*fold.View, *state.State) { return r.LookAfter(ctx, 0) }

// LookAfter is like Look, but first waits until the state is that old, so that rates cover at
// least that time. It ignores the cycles that the service runs meanwhile.
func (r *Runner) LookAfter(ctx context.Context, age time.Duration) (*fold.View, *state.State) {
	st, err := r.main.Peek(r.Root)
	if r.looked != nil && r.looked.BootID == st.BootID && r.looked.Uptime > st.Uptime {
		st = *r.looked
	}
	if st.Uptime > 0 {
		select {
		case <-ctx.Done():
			return nil, &st
		case <-time.After(min(age, st.Uptime+age-host.Uptime()-r.ClockOffset)):
		}
	}
	r.reader.Driver.Cautious = true
	st.Workers = worker.WithStrays(st.Workers)
	return r.look(ctx, st, err), r.looked
}

// LookAfresh is like Look, but ignores the service's state. It builds on its own earlier calls only.
func (r *Runner) LookAfresh(ctx context.Context) *fold.View {
	if r.looked != nil {
		return r.look(ctx, *r.looked, nil)
	}
	bootID, _ := r.Root.BootID() // no saved state depends on it
	st := state.New(bootID)
	st.Workers = worker.WithStrays(nil)
	return r.look(ctx, st, nil)
}

func (r *Runner) look(ctx context.Context, st state.State, loadErr error) (view *fold.View) {
	defer r.journal.flush()
	defer r.reader.Driver.Reap()
	if o := r.read(ctx, &st, loadErr); o != nil {
		st.State, view = fold.Fold(st.State, o, r.Fold)
	}
	r.looked = &st
	return view
}
