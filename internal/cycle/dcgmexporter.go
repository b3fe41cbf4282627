package cycle

import (
	"fmt"
	"hash/crc32"
	"strings"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/report/notice"
)

// dcgmExporterNotices names the requested fields that cannot be published. A notice stays once it
// has been logged. Otherwise a GPU that is down or asleep for a while would make it look resolved.
func (r *Runner) dcgmExporterNotices(v *fold.View) (notices []notice.Notice) {
	const prefix = "dcgm-exporter/"
	list := r.Render.DCGMExporter.List
	if list == nil {
		return nil
	}
	add := func(problem, advice string) {
		notices = append(notices, notice.Notice{Key: fmt.Sprint(prefix, crc32.ChecksumIEEE([]byte(problem))), Problem: problem, Advice: advice})
	}
	for _, note := range list.Notes {
		add("in the counters file, "+note, "")
	}
	for _, gap := range list.Gaps(v) {
		add(gap.Problem(), gap.Advice)
	}
	for key, problem := range r.journal.logged {
		if strings.HasPrefix(key, prefix) {
			notices = append(notices, notice.Notice{Key: key, Problem: problem})
		}
	}
	return notices
}
