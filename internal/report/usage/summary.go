package usage

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
)

// longEnough is how long a GPU must be held before the cycles can tell that it was not used.
const longEnough = 30 * time.Second

// printSummaries prints one summary, or several if workloads of other kinds or namespaces share the name.
func (t *Table) printSummaries(w io.Writer, rows []*row) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && t.name(rows[n], kind) == t.name(rows[0], kind) && t.name(rows[n], namespace) == t.name(rows[0], namespace) {
			n++
		}
		if t.printSummary(w, rows[:n]); n < len(rows) {
			fmt.Fprintln(w)
		}
		rows = rows[n:]
	}
}

func (t *Table) printSummary(w io.Writer, rows []*row) {
	all := total(rows)
	fmt.Fprintf(w, "GPU usage of %s %s", t.shownName(rows[0], kind), t.shownName(rows[0], workload))
	for _, c := range []column{user, account} {
		var names []string
		for _, r := range rows {
			if name := text.Safe(t.name(r, c)); name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
		if len(names) > 0 {
			fmt.Fprintf(w, ", %s %s", c, strings.Join(names, " and "))
		}
	}
	fmt.Fprintf(w, "\nFrom %s until %s (%v)\n\n", t.date(all.start), t.date(all.end), all.length().Round(time.Second))

	lines := [][]string{{"HOST", "GPU", "MODEL", "GPU TIME", "IDLE", "UTIL", "PEAK MEMORY", "KWH", "XIDS"}}
	line := func(s *sums, names ...string) {
		billed := time.Duration(s.Get(model.BilledSeconds) * float64(time.Second)).Round(time.Second)
		lines = append(lines, append(names, billed.String(), s.idlePercent(),
			s.text(model.Utilization), s.text(model.MemoryPeak), s.text(model.EnergyJoules), s.text(model.Xids)))
	}
	var remarks []string
	for _, r := range rows {
		line(&r.sums, t.shownName(r, host), t.deviceName(r), t.shownName(r, cardModel))
		if remark := r.remark(); remark != "" {
			remarks = append(remarks, fmt.Sprintf("GPU %s of %s %s.", t.deviceName(r), t.shownName(r, host), remark))
		}
	}
	if len(rows) > 1 {
		line(all, "total", "", "")
	}
	align(w, lines, 3)

	if all.Get(model.Xids) > 0 {
		remarks = append(remarks, "An Xid is an error that the driver logged. If the job failed, tell the site's administrators.")
	}
	if t.priced {
		remarks = append(remarks, "Cost: "+t.costText(all))
	}
	if len(remarks) > 0 {
		fmt.Fprintf(w, "\n%s\n", strings.Join(remarks, "\n"))
	}
}

func (t *Table) deviceName(r *row) string {
	name := t.name(r, minor)
	if name == "" {
		name = t.name(r, gpu)
	}
	if id := t.name(r, instance); id != "" {
		name += " (MIG " + id + ")"
	}
	return text.Safe(name)
}

func (s *sums) length() time.Duration { return time.Duration(s.end-s.start) * time.Millisecond }

// remark says that a GPU was not used only where it was seen to be idle. A short job can do all
// its work between two cycles.
func (s *sums) remark() string {
	switch {
	case s.Get(model.AllocatedSeconds) == 0 || s.Get(model.Utilization) > 0:
		return ""
	case s.length() < longEnough && s.Get(model.GPUSeconds) == 0:
		return "was held too briefly to tell whether it was used"
	case s.length() < longEnough || s.Get(model.IdleSeconds) < 0.9*s.Get(model.AllocatedSeconds):
		return ""
	case s.Get(model.GPUSeconds) == 0:
		return "was never used: no process was seen on it. Ask for fewer GPUs, or check that the program finds it"
	default:
		return "was never used: a process opened it, but was never seen working on it"
	}
}
