package usage

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
)

// A Summary says what happened to one workload. It names no other, so it can go to the owner.
// Its texts are not escaped.
type Summary struct {
	// Title names the workload and who pays for it.
	Title string
	// Devices has one row for each GPU or MIG instance, by host and index.
	Devices []*Row
	Total   *Sums
	// Findings are a few sentences each: what was seen, and what to do. The gravest come first.
	Findings []string
}

// Summaries returns one for each workload of a bill whose query IsSummary. A name can stand for
// several, in different namespaces or clusters, or if a job's id was used again by another user.
func (b *Bill) Summaries() (summaries []Summary) {
	type workloadID struct{ kind, namespace, name, cluster, jobOwner string }
	var order []workloadID
	rowsOf := map[workloadID][]*Row{}
	for _, row := range b.Rows() {
		id := workloadID{kind: row.Name(Kind), namespace: row.Name(Namespace), name: row.Name(Workload), cluster: row.Name(Cluster)}
		if model.IsJob(id.kind) {
			id.jobOwner = row.Name(User)
		}
		if rowsOf[id] == nil {
			order = append(order, id)
		}
		rowsOf[id] = append(rowsOf[id], row)
	}

	for _, id := range order {
		rows := rowsOf[id]
		s := Summary{Title: title(rows), Devices: byDevice(rows), Total: Total(rows)}
		s.Findings = b.explain(&s)
		summaries = append(summaries, s)
	}
	return summaries
}

func title(rows []*Row) string {
	title := rows[0].ShownName(Kind) + " " + rows[0].ShownName(Workload)
	for _, key := range []Key{User, Account, Cluster, Partition} {
		if names := distinctNames(rows, key); names != nil {
			title += fmt.Sprintf(", %s %s", key, enumerate(names))
		}
	}
	return title
}

// byDevice merges the rows of one device, which differ if the account was learnt late.
func byDevice(rows []*Row) (devices []*Row) {
	type deviceID struct{ host, gpu, instance string }
	merged := map[deviceID]*Row{}
	for _, row := range rows {
		id := deviceID{row.Name(Host), row.Name(GPU), row.Name(Instance)}
		if merged[id] == nil {
			merged[id] = &Row{table: row.table, names: slices.Clone(row.names)}
			devices = append(devices, merged[id])
		}
		merged[id].absorb(row)
	}
	slices.SortStableFunc(devices, func(a, b *Row) int {
		by := func(key Key) int { return CompareNames(a.Name(key), b.Name(key)) }
		return cmp.Or(by(Host), by(Index), by(Minor), by(Instance))
	})
	return devices
}

// DeviceName names the device of a summary's row, as the other commands do. Older records have
// only the minor number, which need not be the index.
func (r *Row) DeviceName() string {
	name := model.GPUName(r.Name(Index), cmp.Or(r.Name(PCIBusID), r.Name(GPU)))
	if r.Name(PCIBusID) == "" && r.Name(Minor) != "" {
		name = "GPU /dev/nvidia" + r.Name(Minor)
	}
	if id := r.Name(Instance); id != "" {
		name += " MIG " + id
	}
	return name
}

func (b *Bill) printSummaries(w io.Writer, screen text.Screen) {
	page := text.NewPage(screen)
	for i, s := range b.Summaries() {
		if i > 0 {
			page.Blank()
		}
		page.Paragraph(text.Cell{}, "GPU usage of "+s.Title)
		page.Paragraph(text.Cell{}, fmt.Sprintf("From %s until %s (%v)", b.date(s.Total.Start), b.date(s.Total.End), s.Total.Length().Round(time.Second)))
		page.Paragraph(text.Cell{}, "On "+s.Hardware())
		page.Blank()
		b.addSummaryTable(page, &s)
		if len(s.Findings) > 0 || b.Priced {
			page.Blank()
		}
		for _, finding := range s.Findings {
			page.Paragraph(text.Cell{}, finding)
		}
		if b.Priced {
			page.Paragraph(text.Cell{Text: "Cost:"}, b.CostText(s.Total))
		}
	}
	fmt.Fprint(w, page)
}

// Hardware counts the devices of each type, as in "8 x NVIDIA H100".
func (s *Summary) Hardware() string {
	var types []string
	counts := map[string]int{}
	for _, device := range s.Devices {
		name := strings.TrimSpace(device.ShownName(Model) + " " + device.Name(MIGProfile))
		if counts[name] == 0 {
			types = append(types, name)
		}
		counts[name]++
	}
	for i, name := range types {
		types[i] = fmt.Sprintf("%d x %s", counts[name], name)
	}
	return enumerate(types)
}

func (b *Bill) addSummaryTable(page *text.Page, s *Summary) {
	duration := func(title string, c model.Column) textColumn {
		return textColumn{title, func(s *Sums) string { return s.duration(c) }}
	}
	figures := []textColumn{duration("GPU TIME", model.BilledSeconds), {"IDLE", (*Sums).idlePercent}}
	for _, c := range []model.Column{model.ThrottledSeconds, model.StalledSeconds} {
		if s.Total.Get(c) > 0 {
			figures = append(figures, duration(model.Columns[c].Title, c))
		}
	}
	for _, c := range []model.Column{model.Utilization, model.MemoryPeak, model.EnergyJoules, model.Xids} {
		if b.measures(c) {
			figures = append(figures, textColumn{model.Columns[c].Title, func(s *Sums) string { return s.Text(c) }})
		}
	}

	// On a narrow screen, the columns that the findings repeat go first.
	dropOrder := map[string]int{"XIDS": 3, "STALLED": 2, "THROTTLED": 1}
	columns := []text.Column{{Title: "HOST", MinWidth: 12}, {Title: "GPU"}}
	for _, figure := range figures {
		columns = append(columns, text.Column{Title: figure.title, AlignRight: true, DropOrder: dropOrder[figure.title]})
	}
	var lines [][]text.Cell
	for _, device := range s.Devices {
		names := []string{device.ShownName(Host), strings.TrimPrefix(device.DeviceName(), "GPU ")}
		lines = append(lines, textLine(names, figures, &device.Sums))
	}
	if len(s.Devices) > 1 {
		lines = append(lines, textLine([]string{"total", ""}, figures, s.Total))
	}
	page.Table(columns, lines)
}

// duration returns a column of seconds as in 1h30m0s.
func (s *Sums) duration(c model.Column) string {
	seconds, known := s.Figure(c)
	if !known {
		return model.Unknown
	}
	if seconds > 0 && seconds < 0.5 {
		return "<1s"
	}
	return time.Duration(seconds * float64(time.Second)).Round(time.Second).String()
}

func (s *Sums) idlePercent() string {
	if !s.IdleKnown() {
		return model.Unknown
	}
	return percent(s.Get(model.IdleSeconds) / s.Get(model.AllocatedSeconds))
}

func percent(ratio float64) string { return fmt.Sprintf("%.0f%%", 100*ratio) }

// enumerate joins words as in "a, b and c".
func enumerate(words []string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + " and " + words[last]
}
