package status

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
)

// Lines returns the report as a person reads it.
func (r *Report) Lines(screen text.Screen) []string {
	p := text.NewPage(screen)

	about := "on " + cmp.Or(r.Host, "this host") + " at " + r.Time.Format(time.DateTime)
	if r.DriverVersion != "" {
		about += ", driver " + r.DriverVersion
	}
	if r.CUDAVersion != "" {
		about += ", CUDA " + r.CUDAVersion
	}
	p.Paragraph(text.Cell{Text: "Health " + r.Status, Colour: severity(r.Status).Colour}, about)
	section(p, len(r.GPUs), r.gpuTable)
	section(p, len(r.Problems), r.problemList)
	section(p, len(r.Workloads), r.workloadTable)
	section(p, len(r.Unseen), func(p *text.Page) {
		for _, what := range r.Unseen {
			p.Paragraph(text.Cell{Text: "Not seen:", Colour: text.Faint}, what)
		}
	})
	return p.Lines()
}

func section(p *text.Page, items int, add func(*text.Page)) {
	if items > 0 {
		p.Blank()
		add(p)
	}
}

func severity(status string) text.Cell {
	switch status {
	case "ok":
		return text.Cell{Text: status, Colour: text.Green}
	case "critical":
		return text.Cell{Text: status, Colour: text.Red}
	default:
		return text.Cell{Text: status, Colour: text.Yellow}
	}
}

func (r *Report) problemList(p *text.Page) {
	for _, problem := range r.Problems {
		where := health.Subject{UUID: problem.UUID, Address: problem.PCIBusID}
		if problem.Index != nil {
			where.Index = strconv.Itoa(*problem.Index)
		}
		p.Paragraph(severity(problem.Severity), where.Name()+", "+problem.Name+": "+problem.Detail)
		if problem.Advice != "" {
			p.Paragraph(text.Cell{Text: "    To do:", Colour: text.Bold}, problem.Advice)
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
