package cycle

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/report/notice"
	"gpu-textfile-collector/internal/write/state"
)

type recordWriter struct{}

// writeRecords runs under the lock once the state is saved. It reports whether it has changed the state.
func (r *Runner) writeRecords(*state.State, *fold.View) (bool, []notice.Notice) { return false, nil }
