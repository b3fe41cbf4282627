package e2e

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"gpu-textfile-collector/e2e/rig"
)

// The cells of docs/hardware.md.
const (
	cellGiven       = "✔"
	cellPlaceholder = "0"
	cellAbsent      = "–"
	cellFailed      = "failed"
	cellUnknown     = "?"
)

// A hardwarePage is the data of testdata/hardware.md.tmpl.
type hardwarePage struct {
	Kinds    []string
	Hosts    []pageHost
	Families []pageFamily
}

// A pageHost is a real host, with what the binary published on it.
type pageHost struct {
	rig.RealHost
	smi     smiReport
	metrics rig.Metrics
}

// A pageFamily holds the metrics of one collector.
type pageFamily struct {
	Title                      string
	Rows                       []pageRow
	Everywhere, Unknown, Notes []string
}

// A pageRow holds metrics with the same cells, one cell for each kind.
type pageRow struct{ Metrics, Cells []string }

// With -update, as in `make generate`, it rewrites the page.
func TestHardwarePageIsCurrent(t *testing.T) {
	t.Parallel()
	var page hardwarePage
	for _, machine := range rig.RealHosts() {
		o := newRealHost(t, machine).run(0)
		page.Hosts = append(page.Hosts, pageHost{machine, readSMI(machine.Name), o.Metrics})
		if !slices.Contains(page.Kinds, machine.Kind) {
			page.Kinds = append(page.Kinds, machine.Kind)
		}
	}

	catalogue := rig.Output(".", plain, "metrics")
	for _, family := range []struct{ collector, title string }{
		{"device", "Temperature, memory, utilization and power"},
		{"clocks", "Clocks"},
		{"pcie", "PCIe"},
		{"ecc", "Memory errors"},
		{"nvlink", "NVLink"},
		{"mig", "MIG"},
		{"profiling", "Profiling"},
	} {
		page.addFamily(family.title, metricsPerGPU(catalogue, family.collector))
	}

	layout := template.New("hardware.md.tmpl").Funcs(template.FuncMap{
		"join":   strings.Join,
		"number": func(index int) int { return index + 1 },
	})
	var text strings.Builder
	rig.Must(rig.Get(layout.ParseFiles("testdata/hardware.md.tmpl")).Execute(&text, page))
	file := rig.Repo("docs/hardware.md")
	if *update {
		rig.WriteFile(file, text.String())
	}
	same(t, rig.ReadFile(file), text.String())
	if t.Failed() {
		t.Log("docs/hardware.md is out of date; run make generate")
	}
}

// metricsPerGPU returns those of a collector's metrics in the catalogue that have a minor label.
func metricsPerGPU(catalogue, collector string) []string {
	_, section, _ := strings.Cut(catalogue, "\n## "+collector+"\n")
	section, _, _ = strings.Cut(section, "\n## ")
	metrics := matches("(?m)^\\| `(\\w+)`.*\\| (?:index, )?minor\\b", section)
	if len(metrics) == 0 {
		panic("the catalogue has no metric of the collector " + collector)
	}
	return metrics
}

func (p *hardwarePage) addFamily(title string, metrics []string) {
	family := pageFamily{Title: title}
	for _, metric := range metrics {
		name := "`" + metric + "`"
		var cells []string
		for _, kind := range p.Kinds {
			cells = append(cells, family.cell(p.hostsByCell(kind, metric)))
		}

		distinct := slices.Compact(slices.Clone(cells))
		row := slices.IndexFunc(family.Rows, func(r pageRow) bool { return slices.Equal(r.Cells, cells) })
		switch {
		case slices.Equal(distinct, []string{cellGiven}):
			family.Everywhere = append(family.Everywhere, name)
		case slices.Equal(distinct, []string{cellUnknown}):
			family.Unknown = append(family.Unknown, name)
		case row >= 0:
			family.Rows[row].Metrics = append(family.Rows[row].Metrics, name)
		default:
			family.Rows = append(family.Rows, pageRow{[]string{name}, cells})
		}
	}
	p.Families = append(p.Families, family)
}

// hostsByCell groups those hosts of a kind whose captures show the metric.
func (p *hardwarePage) hostsByCell(kind, metric string) map[string][]string {
	hosts := map[string][]string{}
	for _, h := range p.Hosts {
		if cell := h.cell(metric); h.Kind == kind && cell != cellUnknown {
			hosts[cell] = append(hosts[cell], h.Name)
		}
	}
	return hosts
}

// cell returns the cell on which the hosts agree, or else adds a note and refers to it.
func (f *pageFamily) cell(hostsByCell map[string][]string) string {
	cells := slices.Sorted(maps.Keys(hostsByCell))
	if len(cells) == 0 {
		return cellUnknown
	}
	if len(cells) == 1 {
		return cells[0]
	}

	var parts []string
	for _, cell := range slices.Backward(cells) {
		parts = append(parts, cell+" on "+strings.Join(hostsByCell[cell], ", "))
	}
	note := strings.Join(parts, "; ")
	if !slices.Contains(f.Notes, note) {
		f.Notes = append(f.Notes, note)
	}
	return fmt.Sprintf("note %d", slices.Index(f.Notes, note)+1)
}

func (h pageHost) cell(metric string) string {
	published := func(selector string) bool { return len(h.metrics.Select(selector)) > 0 }
	placeholder := published(fmt.Sprintf("nvidia_unsupported{metric=%q}", metric))
	switch {
	case published(metric) && !placeholder:
		return cellGiven
	case !h.captureShows(metric):
		return cellUnknown
	case placeholder:
		return cellPlaceholder
	case published(fmt.Sprintf("nvidia_read_failed{metric=%q}", metric)):
		return cellFailed
	default:
		return cellAbsent
	}
}

// captureShows reports whether nvidia-smi printed the metric's figure, or N/A in its place.
func (h pageHost) captureShows(metric string) bool {
	if metric == "nvidia_mig_instance_info" || strings.HasPrefix(metric, "nvidia_mig_memory_") {
		return h.smi["mig.mode.current"] != nil
	}
	return slices.ContainsFunc(smiFields(), func(f smiField) bool { return f.metric == metric && h.smi[f.name] != nil })
}

func (h pageHost) GPUs() string { return fmt.Sprintf("%d × %s", h.smi.gpus(), h.smi.value("name", 0)) }

func (h pageHost) Driver() string { return h.smi.value("driver_version", 0) }

// Verdict names the problems that the binary found.
func (h pageHost) Verdict() string {
	var problems []string
	for _, s := range h.metrics.Select("nvidia_health_problem") {
		problems = append(problems, fmt.Sprintf("%s: `%s`", s.Labels["severity"], s.Labels["problem"]))
	}
	if len(problems) == 0 {
		return "ok"
	}
	slices.Sort(problems)
	return strings.Join(slices.Compact(problems), "<br>")
}

// Source links the project that the scenario's heading credits.
func (h pageHost) Source() string {
	credit := regexp.MustCompile(`(https://\S+) (\(.+\))`).FindStringSubmatch(h.Scenario())
	project := path.Join(path.Base(path.Dir(credit[1])), path.Base(credit[1]))
	return fmt.Sprintf("[%s](%s) %s", project, credit[1], credit[2])
}
