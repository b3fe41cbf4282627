package status

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
)

const (
	usualColumns = 100
	leastColumns = 50
)

// A Screen is where the text goes. Its zero value is a pipe: 100 columns, any length, no colour.
type Screen struct {
	Columns, Rows int
	Colour        bool
}

// Lines returns the report as a person reads it.
func (r *Report) Lines(s Screen) []string {
	p := &page{Screen: s}
	p.Columns = max(cmp.Or(s.Columns, usualColumns), leastColumns)

	about := "on " + cmp.Or(r.Host, "this host") + " at " + r.Time.Format(time.DateTime)
	if r.DriverVersion != "" {
		about += ", driver " + r.DriverVersion
	}
	if r.CUDAVersion != "" {
		about += ", CUDA " + r.CUDAVersion
	}
	p.paragraph(cell{"Health " + r.Status, severity(r.Status).colour}, about)
	p.section(len(r.GPUs), r.gpuTable)
	p.section(len(r.Problems), r.problemList)
	p.section(len(r.Workloads), r.workloadTable)
	p.section(len(r.Unseen), func(p *page) {
		for _, what := range r.Unseen {
			p.paragraph(cell{"Not seen:", faint}, what)
		}
	})
	if s.Rows > 1 && len(p.lines) > s.Rows {
		return append(p.lines[:s.Rows-1], p.paint(fmt.Sprintf("(%d more lines)", len(p.lines)-s.Rows+1), faint))
	}
	return p.lines
}

func (p *page) section(items int, add func(*page)) {
	if items > 0 {
		p.lines = append(p.lines, "")
		add(p)
	}
}

func severity(status string) cell {
	switch status {
	case "ok":
		return cell{status, green}
	case "critical":
		return cell{status, red}
	default:
		return cell{status, yellow}
	}
}

func (r *Report) problemList(p *page) {
	for _, problem := range r.Problems {
		where := cmp.Or(problem.PCIBusID, "host")
		if problem.Index != nil {
			where = "GPU " + strconv.Itoa(*problem.Index)
		}
		p.paragraph(severity(problem.Severity), where+", "+problem.Name+": "+problem.Detail)
		if problem.Advice != "" {
			p.paragraph(cell{"    To do:", bold}, problem.Advice)
		}
	}
}

// place names a GPU or a MIG instance: 3/1 is instance 1 of GPU 3.
func place(index int, instance string) string {
	return strings.TrimSuffix(strconv.Itoa(index)+"/"+instance, "/")
}

// title names a workload by its kind and its name.
func (w *Workload) title() string {
	if w.Kind == "" || w.job() {
		return w.shortTitle()
	}
	return strings.ReplaceAll(w.Kind, "_", " ") + " " + w.shortTitle()
}

// shortTitle leaves out the kind, except that of a job, whose name is a mere number.
func (w *Workload) shortTitle() string {
	switch {
	case w.job():
		return "job " + w.Name
	case w.Namespace != "":
		return w.Namespace + "/" + w.Name
	default:
		return cmp.Or(w.Name, "unknown")
	}
}

func (w *Workload) job() bool { return model.IsJob(w.Kind) }
