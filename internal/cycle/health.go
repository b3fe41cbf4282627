package cycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/history"
	"gpu-textfile-collector/internal/write/state"
)

// Acknowledge runs a cycle that ends the problems which rest on history: those of one GPU, or
// all if the name is empty. It publishes nothing. The view is nil if the state was not saved.
func (r *Runner) Acknowledge(ctx context.Context, gpu string) *fold.View {
	r.Output, r.Fold.Health.Acknowledge, r.Fold.Health.Only = Output{}, true, gpu
	r.Run(ctx)
	return r.saved
}

// recallHealth reads the data folder once in a boot. It runs before the read step, also of a Look.
func (r *Runner) recallHealth(st *state.State) observed.Failures {
	wanted := slices.ContainsFunc(r.Collectors, func(c collector.Collector) bool { return c.Sources.Has(observed.FromHistory) })
	if !wanted || st.Health.Recalled {
		return nil
	}
	stored, err := history.Recall(r.DataDir)
	advice := "mend that, or pass another --data.directory"
	if damaged := errors.Is(err, history.ErrDamaged); err == nil || damaged {
		// A boot id that cannot be read must not undo what was acknowledged.
		st.Health, advice = st.Health.Recall(stored, cmp.Or(st.BootID, stored.BootID)), "the next cycle starts it afresh"
	}
	if err == nil {
		return nil
	}
	return observed.Failures{{
		Source: observed.FromHistory, What: "memory of earlier boots", Cause: err.Error(), Advice: advice, Forbidden: errors.Is(err, fs.ErrPermission),
	}}
}

// writeHistory runs under the lock once the state is saved. It reports whether it has changed the
// state. A usual cycle has nothing to write.
func (r *Runner) writeHistory(st *state.State, v *fold.View) (changed bool) {
	if !v.Observed.Consulted.Has(observed.FromHistory) {
		return false
	}
	h := &st.Health
	var err error
	if len(h.Pending) > 0 {
		if err = history.Append(r.DataDir, h.Pending); err == nil {
			h.Pending, changed = nil, true
		}
	}
	// A memory that could not be read must not be written over. Nor may it get ahead of the events.
	if h.Unstored && h.Recalled && err == nil {
		if err = history.Store(r.DataDir, h.Memory); err == nil {
			h.Unstored, changed = false, true
		}
	}
	if err != nil {
		v.Failures = append(v.Failures, observed.Failure{
			Source: observed.FromHistory, What: "fault history", Cause: fmt.Sprintf("cannot write to %s: %v", r.DataDir, host.Cause(err)),
			Advice: "mend that before the next reboot, or pass another --data.directory", Forbidden: errors.Is(err, fs.ErrPermission),
		})
	}
	return changed
}
