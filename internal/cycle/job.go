package cycle

import (
	"gpu-textfile-collector/internal/fold"
)

// clearHooks runs under the lock once the state is saved.
func (r *Runner) clearHooks(*fold.View) {}
