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

// Acknowledge runs a cycle that ends the problems that are based on history: those of one GPU, or
// all if the name is empty. It publishes nothing. The view is nil if the state was not saved.
func (r *Runner) Acknowledge(ctx context.Context, gpu string) *fold.View {
	r.Output = Output{}
	r.Fold.Health.Acknowledge = true
	r.Fold.Health.Only = gpu
	r.Run(ctx)
	return r.saved
}

// recallHealth loads the health history from the data directory, once per boot. It runs before the
// read step, also in a Look.
func (r *Runner) recallHealth(st *state.State) observed.Failures {
	wanted := slices.ContainsFunc(r.Collectors, func(c collector.Collector) bool { return c.Sources.Has(observed.FromHistory) })
	if !wanted || st.Health.Recalled {
		return nil
	}
	stored, err := history.Recall(r.DataDir)
	advice := "fix that, or pass another --data.directory"
	if err == nil || errors.Is(err, history.ErrDamaged) {
		// A boot id that cannot be read must not undo what was acknowledged.
		st.Health = st.Health.Recall(stored, cmp.Or(st.BootID, stored.BootID))
		advice = "the next cycle starts a new one"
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
		err = history.Append(r.DataDir, h.Pending)
		if err == nil {
			h.Pending = nil
			changed = true
		}
	}
	// Never overwrite a history that could not be read, and store it only once its events are written.
	if h.Unstored && h.Recalled && err == nil {
		err = history.Store(r.DataDir, h.Memory)
		if err == nil {
			h.Unstored = false
			changed = true
		}
	}
	if err != nil {
		v.Failures = append(v.Failures, observed.Failure{
			Source: observed.FromHistory, What: "fault history", Cause: fmt.Sprintf("cannot write to %s: %v", r.DataDir, host.Cause(err)),
			Advice: "fix that before the next reboot, or pass another --data.directory", Forbidden: errors.Is(err, fs.ErrPermission),
		})
	}
	return changed
}
