package cycle

import (
	"fmt"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/report/notice"
	"gpu-textfile-collector/internal/write/records"
	"gpu-textfile-collector/internal/write/state"
)

// writeRecords runs under the lock once the state is saved. It reports whether it has changed the state.
func (r *Runner) writeRecords(st *state.State, v *fold.View) (changed bool, notices []notice.Notice) {
	// A run by hand may lack the service's flags, and leaves the writing to its next cycle.
	byHand := r.Output.lasting() && !r.Service && st.Publisher.Service && st.Publisher.Live(v.Observed.Uptime)
	if !r.Fold.Usage.On || byHand {
		return false, nil
	}
	now, dropped := v.Observed.Uptime, st.Usage.Dropped
	changed, err := records.Write(r.DataDir, &st.Usage, now)
	if dropped > 0 {
		notices = append(notices, notice.Notice{Key: "usage records dropped", Severe: true,
			Problem: "usage records are being lost: too many wait to be written", Advice: fmt.Sprintf("%d are lost so far", dropped)})
	}
	if err != nil {
		return changed, append(notices, notice.Notice{Key: records.NoticeKey, Severe: true, Problem: err.Error(),
			Advice: "they wait in the state, which a reboot clears; mend the folder, or pass --data.directory or --no-usage"})
	}

	if pruned := st.Usage.PrunedAt; changed && r.Fold.Usage.Retention > 0 && (pruned == 0 || now-pruned >= records.PruneEvery) {
		st.Usage.PrunedAt = max(now, 1)
		if err := records.Prune(r.DataDir, v.Observed.Date, r.Fold.Usage.Retention); err != nil {
			r.journal.log.Warn(err.Error())
		}
	}
	return changed, notices
}
