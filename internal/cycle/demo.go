package cycle

import (
	"context"
	"time"

	"gpu-textfile-collector/internal/fold"
)

// Relive gives a simulated host its past. For each moment of it, live calls back with the boot
// clock's offset and how long ago that was, and one cycle is read and folded. All is written
// once, at the end.
func (r *Runner) Relive(ctx context.Context, live func(cycle func(offset, ago time.Duration) error) error) error {
	a, err := r.openAccounts(ctx)
	if err != nil {
		return err
	}
	defer a.store.Unlock()

	var view *fold.View
	err = live(func(offset, ago time.Duration) error {
		r.reader.ClockOffset = offset
		o := r.read(ctx, &a.State, a.loadErr)
		if o == nil {
			return ctx.Err()
		}
		o.Date = o.Date.Add(-ago)
		a.State.State, view = fold.Fold(a.State.State, o, a.options)
		return nil
	})
	if err != nil {
		return err
	}
	a.Workers = nil // ours ends with the Runner
	r.keep(a, view)
	return a.save()
}
