package doctor

import "gpu-textfile-collector/internal/report/notice"

// checkDCGMExporter reports missing fields as notes, not problems, because no card supports the whole default list.
func (c *checkup) checkDCGMExporter() {
	list := c.Render.DCGMExporter.List
	if list == nil {
		return
	}
	c.section("In dcgm-exporter's place")
	if list.Unsupported(c.view) {
		c.problem("the counters file gives no series: no GPU here supports any of its fields", "add a field that they have, such as DCGM_FI_DEV_GPU_TEMP")
	} else {
		c.ok("metrics that are asked of each GPU: %d", list.Len())
	}
	for _, note := range list.Notes {
		c.note("in the counters file, %s", note)
	}
	for _, gap := range list.Gaps(c.view) {
		c.note("%s", notice.Notice{Problem: gap.Problem(), Advice: gap.Advice}.Message())
	}
}
