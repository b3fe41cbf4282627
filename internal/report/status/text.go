package status

import (
	"cmp"
	"time"

	"gpu-textfile-collector/internal/report/check"
	"gpu-textfile-collector/internal/report/text"
)

// A layout says how much is left out to fit the height of the screen. Each leaves out more than the last.
type layout int

const (
	full layout = iota
	// dense has no blank lines and no versions.
	dense
	withoutAdvice
	onlyFaultNames
)

// Lines returns the report as a person reads it. On a screen with a height, it gives up the blank
// lines and then the details of faults before it cuts off any workload.
func (r *Report) Lines(screen text.Screen) []string {
	var page *text.Page
	for _, l := range []layout{full, dense, withoutAdvice, onlyFaultNames} {
		page = r.page(screen, l)
		if screen.Rows <= 0 || page.Len() <= screen.Rows {
			break
		}
	}
	return page.Lines()
}

func (r *Report) page(screen text.Screen, l layout) *text.Page {
	page := text.NewPage(screen)
	startSection := func() {
		if l == full {
			page.Blank()
		}
	}
	page.Paragraph(text.Cell{Text: "Health " + r.Status, Colour: check.ColourOf(r.Status)}, r.headline(l))
	if len(r.GPUs) > 0 {
		startSection()
		r.addGPUTable(page)
	}
	if len(r.faults) > 0 {
		startSection()
		r.addFaults(page, l)
	}
	if len(r.Workloads) > 0 {
		startSection()
		r.addWorkloadTable(page)
	}
	if len(r.Unseen) > 0 {
		startSection()
		check.AddUnseen(page, r.Unseen)
	}
	return page
}

func (r *Report) headline(l layout) string {
	headline := "on " + cmp.Or(r.Host, "this host") + " at " + r.Time.Format(time.DateTime)
	if r.DriverVersion != "" && l == full {
		headline += ", driver " + r.DriverVersion
	}
	if r.CUDAVersion != "" && l == full {
		headline += ", CUDA " + r.CUDAVersion
	}
	return headline
}

func (r *Report) addFaults(page *text.Page, l layout) {
	const seeCheck = "see `gpu-textfile-collector check`"
	switch l {
	case withoutAdvice:
		for _, fault := range r.faults {
			check.AddDescription(page, fault)
		}
		check.AddAdvice(page, seeCheck)
	case onlyFaultNames:
		worst := r.faults[0].Severity.String()
		page.Paragraph(text.Cell{Text: worst, Colour: check.ColourOf(worst)}, check.Summarize(r.faults)+"; "+seeCheck)
	default:
		check.AddFaults(page, r.faults)
	}
}
