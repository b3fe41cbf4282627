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
	c.Workers = nil // ours ends with the Runner
	r.save(c, view)
	return c.save()
}
