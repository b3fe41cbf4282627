package collector

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// DCGMExporterName is that of the collector that stands in for dcgm-exporter.
const DCGMExporterName = "dcgm-exporter"

// DCGMExporterOptions are the choices for that collector.
type DCGMExporterOptions struct {
	// List is nil for the default one.
	List *DCGMList
}

func dcgmExporterCollector() Collector {
	return Collector{
		Name: DCGMExporterName, OffByDefault: true,
		Help:    "dcgm-exporter's DCGM_FI_* series; its profiling fields add 110 ms, unless --no-collector.profiling is given",
		Sources: observed.Sources{observed.FromDriver},
		collect: collectDCGM, catalogue: dcgmCatalogue,
	}
}

// A DCGMList is the fields that were asked for, sorted into those that we can give and the rest.
type DCGMList struct {
	// Notes are about lines of the counters file that have no effect.
	Notes []string

	metrics, labels []dcgmField
	gaps            []DCGMGap
}

// DefaultDCGMList returns dcgm-exporter's default list.
func DefaultDCGMList() *DCGMList {
	l := &DCGMList{}
	defaults, _ := dcgmFields()
	for _, f := range defaults {
		l.add(f)
	}
	return l
}

// ParseDCGMList returns the list in a counters file.
func ParseDCGMList(text string) (*DCGMList, error) {
	rows, notes, err := parseCounters(text)
	if err != nil {
		return nil, err
	}
	l, known := &DCGMList{Notes: notes}, slices.Concat(dcgmFields())
	for _, row := range rows {
		at := slices.IndexFunc(known, func(f dcgmField) bool { return f.name == row.name })
		switch {
		case at < 0:
			l.gaps = addGap(l.gaps, row.name, "this program has no such field", "`gpu-textfile-collector metrics` lists those that it has")
		case known[at].number == nil && row.kind != "label":
			l.gaps = addGap(l.gaps, row.name, "a text cannot be a metric", "make its type label")
		default:
			f := known[at]
			f.kind, f.help = row.kind, cmp.Or(row.help, f.help)
			l.add(f)
		}
	}
	return l, nil
}

func (l *DCGMList) add(f dcgmField) {
	if f.kind == "label" {
		l.labels = append(l.labels, f)
	} else {
		l.metrics = append(l.metrics, f)
	}
}

// DropProfiling leaves out the profiling fields, for a reason that Gaps then gives.
func (l *DCGMList) DropProfiling(cause, advice string) { l.drop(dcgmField.profiled, cause, advice) }

// DropXid does the same for the field that needs the kernel log.
func (l *DCGMList) DropXid(cause, advice string) {
	l.drop(func(f dcgmField) bool { return f.name == dcgmXid }, cause, advice)
}

func (l *DCGMList) drop(which func(dcgmField) bool, cause, advice string) {
	for _, f := range slices.Concat(l.metrics, l.labels) {
		if which(f) {
			l.gaps = addGap(l.gaps, f.name, cause, advice)
		}
	}
	l.metrics, l.labels = slices.DeleteFunc(l.metrics, which), slices.DeleteFunc(l.labels, which)
}

func (f dcgmField) profiled() bool { return strings.HasPrefix(f.name, "DCGM_FI_PROF_") }

// Needs returns what the list asks of the driver and the host, beyond the GPUs' holders.
func (l *DCGMList) Needs() (need backend.Need, sources observed.Sources) {
	need = backend.NeedMIG
	for _, f := range slices.Concat(l.metrics, l.labels) {
		if !f.profiled() {
			f.need &^= backend.NeedProfiling | backend.NeedLists // which also read the MIG mode, at a price
		}
		if need |= f.need; f.source != "" {
			sources = append(sources, f.source)
		}
	}
	return need, sources
}

// AskForHolders has a collector consult all that allocations rest on, and succeed without it.
func (c *Collector) AskForHolders() {
	holders := allocationCollector()
	c.Need |= holders.Need
	c.Optional = slices.Concat(c.Optional, holders.Sources, holders.Optional)
}

// Len is the number of metrics that the list gives, on a card that has them all.
func (l *DCGMList) Len() int { return len(l.metrics) }

// dcgmCatalogue is the collector's section of the catalogue.
func dcgmCatalogue(c Collector) string {
	var page strings.Builder
	fmt.Fprintf(&page, "\n## %s\n\nOff by default: %s.\n[migrating.md](migrating.md#from-dcgm-exporter) has the labels. A counters file can ask for any row.\n\n", c.Name, c.Help)
	page.WriteString("| In the default list | Field | Type | Under MIG | Meaning |\n|---|---|---|---|---|\n")
	defaults, others := dcgmFields()
	for i, f := range slices.Concat(defaults, others) {
		listed := "yes"
		if i >= len(defaults) {
			listed = "no"
		}
		scope := [...]string{repeated: "repeated", ofInstance: "per instance", once: "once"}[f.scope]
		fmt.Fprintf(&page, "| %s | `%s` | %s | %s | %s |\n", listed, f.name, f.kind, scope, f.help)
	}
	return page.String()
}
