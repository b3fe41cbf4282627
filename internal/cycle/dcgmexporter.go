package cycle

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/report/notice"
)

func (r *Runner) dcgmExporterNotices(*fold.View) []notice.Notice { return nil }
