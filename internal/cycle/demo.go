package cycle

import (
	"context"
	"time"

	"gpu-textfile-collector/internal/fold"
)

// Relive simulates the past of the demo host. It calls live, which calls cycle for each past
// moment, with the boot clock's offset and the moment's age. Each of those cycles is read and
// folded. The result is saved once, at the end.
func (r *Runner) Relive(ctx context.Context, live func(cycle func(offset, ago time.Duration) error) error) error {
	c, err := r.openCounters(ctx)
	if err != nil {
		return err
	}
	defer c.store.Unlock()

	var view *fold.View
	err = live(func(offset, ago time.Duration) error {
		r.reader.ClockOffset = offset
		o := r.read(ctx, &c.State, c.loadErr)
		if o == nil {
			return ctx.Err()
		}
		o.Date = o.Date.Add(-ago)
		c.State.State, view = fold.Fold(c.State.State, o, c.foldOptions(r.Fold))
		return nil
	})
	if err != nil {
		return err
	}
	c.Workers = nil // the only worker is this Runner's, and exits when it is closed
	r.save(c, view)
	return c.save()
}
