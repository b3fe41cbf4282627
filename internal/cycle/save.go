package cycle

import (
	"errors"
	"fmt"
	"io/fs"

	"gpu-textfile-collector/internal/cycle/owner"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/notice"
	"gpu-textfile-collector/internal/write/jobnotes"
	"gpu-textfile-collector/internal/write/records"
	"gpu-textfile-collector/internal/write/state"
)

// save saves the state, and then the files in the data directory. If the state cannot be saved, it
// adds that failure to the view.
func (r *Runner) save(c *counters, v *fold.View) []notice.Notice {
	if err := c.save(); err != nil && c.loadErr == nil {
		v.Failures = append(v.Failures, stateFailure(err))
	}
	if c.Role == owner.Copy || v.Failed(observed.FromSavedState) {
		return nil
	}
	r.saved = v
	jobnotes.Remove(r.StateDir, v.Observed.Slurm.Notes)
	if !host.SameFile(c.DataDir, absolute(r.DataDir)) {
		return nil // a guest without the owner's flags leaves the writing to the owner's next cycle
	}

	historyChanged := r.writeHistory(&c.State, v)
	recordsChanged, notices := r.writeRecords(c, v)
	justMoved := c.Owner.At == c.Owner.MovedAt
	if c.Role == owner.Owns && (justMoved || recordsChanged) {
		state.RememberOwner(c.Owner)
	}
	if c.Allocations.Hooked {
		// The file is only needed if the state is lost, and other notices report an unwritable directory.
		_ = jobnotes.KeepRunning(r.DataDir, c.BootID, c.Allocations.RunningJobs())
	}
	if historyChanged || recordsChanged {
		_ = c.save() // if this fails, the lines are written again, and readers drop them by their ids
	}
	return notices
}

// writeRecords reports whether it has changed the state.
func (r *Runner) writeRecords(c *counters, v *fold.View) (changed bool, notices []notice.Notice) {
	if c.NoUsage {
		return false, nil
	}
	if c.Usage.Dropped > 0 {
		notices = append(notices, notice.Notice{
			Key: "usage records dropped", Severe: true,
			Problem: "usage records are being lost: too many wait to be written",
			Advice:  fmt.Sprintf("%d are lost so far", c.Usage.Dropped),
		})
	}
	now := v.Observed.Uptime
	changed, err := records.Write(r.DataDir, &c.Usage, now)
	if err != nil {
		return changed, append(notices, notice.Notice{
			Key: records.NoticeKey, Severe: true, Problem: err.Error(),
			Advice: "they wait in the state, which a reboot clears; fix the directory, or pass --data.directory or --no-usage",
		})
	}

	pruneDue := c.Usage.PrunedAt == 0 || now-c.Usage.PrunedAt >= records.PruneEvery
	if c.PruneAfter > 0 && pruneDue && c.Usage.SyncedAt > 0 {
		c.Usage.PrunedAt = max(now, 1)
		changed = true
		if err := records.Prune(r.DataDir, v.Observed.Date, c.PruneAfter); err != nil {
			r.journal.log.Warn(err.Error())
		}
	}
	return changed, notices
}

func stateFailure(err error) observed.Failure {
	return observed.Failure{
		Source: observed.FromSavedState, What: "state", Cause: err.Error(), Forbidden: errors.Is(err, fs.ErrPermission),
		Advice: "energy, workload and Xid counters are left out until it can be used, or --state.directory names another directory",
	}
}
