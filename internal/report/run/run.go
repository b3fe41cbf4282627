// Package run reports on a command that has ended. The figures and the summary are those of
// package usage. This one adds what the records cannot say: who else was there, and what was not seen.
package run

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/report/usage"
	"gpu-textfile-collector/internal/write/history"
)

// A Report gathers the readings that were taken while a command ran.
type Report struct {
	bill *usage.Bill

	readings int
	// driver counts the readings in which the driver did not answer.
	driver failures
	gpus   map[string]*gpu // by UUID
	// hiddenProcesses is set if a GPU had a process that /proc does not show.
	hiddenProcesses bool
	// Unanswered is set if the last reading was given up.
	Unanswered bool
}

type gpu struct {
	name  string
	index int
	// used is set if the command had a process there, and shared if another workload had one at the same time.
	used, shared bool
	unread       failures
}

// failures counts failed readings, and keeps the first cause.
type failures struct {
	count int
	cause string
}

func (f *failures) add(cause string) {
	f.count++
	f.cause = cmp.Or(f.cause, cause)
}

// New returns an empty report. The query must be for a summary.
func New(query *usage.Query) *Report {
	return &Report{bill: usage.NewBill(query), gpus: map[string]*gpu{}}
}

// IsOnGPU reports whether the command has a process on a GPU.
func IsOnGPU(v *fold.View) bool {
	return slices.ContainsFunc(v.Rows, func(row *accounting.Row) bool { return row.Kind == model.KindCommand && row.Present() })
}

// AddReading notes who was on each GPU, and what could not be read.
func (r *Report) AddReading(v *fold.View) {
	r.readings++
	if v.Failed(observed.FromKernelLog) {
		r.bill.XidsUnknown = true
	}
	if fault := v.Snapshot.Fault; fault != nil {
		r.driver.add(fault.Error())
		return
	}
	for i := range v.Snapshot.Devices {
		r.addGPU(&v.Snapshot.Devices[i], v.Rows)
	}
}

func (r *Report) addGPU(dev *backend.Device, rows []*accounting.Row) {
	g := r.gpus[dev.UUID]
	if g == nil {
		g = &gpu{name: model.GPUName(strconv.Itoa(dev.Index), dev.PCIBusID), index: dev.Index}
		r.gpus[dev.UUID] = g
	}
	switch {
	case !dev.Up():
		g.name = model.GPUName("", cmp.Or(dev.PCIBusID, dev.UUID)) // another card may have its index now
		g.unread.add(dev.Fault.Error())
	case dev.ProcessStatus != backend.OK && !dev.Asleep:
		g.unread.add("the driver did not list its processes")
	}

	hasCommand := false
	hasOthers := false
	for _, row := range rows {
		switch {
		case row.Device.GPU != dev.UUID || !row.Present():
		case row.Kind == model.KindCommand:
			hasCommand = true
		default:
			hasOthers = true
			r.hiddenProcesses = r.hiddenProcesses || row.Kind == ""
		}
	}
	if hasCommand {
		g.used = true
		g.shared = g.shared || hasOthers
	}
}

// AddRecords takes usage records of any workload. Each must come only once.
func (r *Report) AddRecords(records []model.Record) {
	for i := range records {
		if records[i].Kind == model.KindCommand {
			_ = r.bill.Add(&records[i]) // it fails only beyond a million devices
		}
	}
}

// AddEvents takes the events of the host.
func (r *Report) AddEvents(events []health.Event) {
	for _, e := range events {
		r.bill.Events = append(r.bill.Events, history.NewLine(e))
	}
}

// WriteText writes the summary, and the notes after it.
func (r *Report) WriteText(w io.Writer, screen text.Screen) error {
	if r.sawCommand() {
		if err := r.bill.Print(w, usage.Text, screen); err != nil {
			return err
		}
	}
	page := text.NewPage(screen)
	for _, summary := range r.bill.Summaries() {
		addEnergy(page, summary.Total)
	}
	for _, note := range r.Notes() {
		page.Paragraph(text.Cell{}, note)
	}
	_, err := fmt.Fprint(w, page)
	return err
}

// addEnergy repeats the energy in joules, since the table's kWh are too coarse for a short command.
func addEnergy(page *text.Page, total *usage.Sums) {
	joules, known := total.Figure(model.EnergyJoules)
	if known && total.Length() > 0 {
		page.Paragraph(text.Cell{Text: "Energy:"}, fmt.Sprintf("%.0f J, a mean of %.0f W", joules, joules/total.Length().Seconds()))
	}
}

// WriteJSON writes the rows of usage, one for each GPU or MIG instance. It leaves out the notes.
func (r *Report) WriteJSON(w io.Writer) error { return r.bill.Print(w, usage.JSON, text.Screen{}) }

func (r *Report) sawCommand() bool { return len(r.bill.Rows()) > 0 }
