package cycle

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/notice"
	"gpu-textfile-collector/internal/write/state"
)

type historyWriter struct{}

// recallHealth runs before the read step, also of a Look, and must write nothing.
func (r *Runner) recallHealth(*state.State) observed.Failures { return nil }

// writeHistory runs under the lock once the state is saved. It reports whether it has changed the state.
func (r *Runner) writeHistory(*state.State, *fold.View) (bool, []notice.Notice) { return false, nil }
