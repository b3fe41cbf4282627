package collector

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// A DCGMList holds the requested DCGM fields: those that can be published, and those that cannot.
type DCGMList struct {
	// Notes describe lines of the counters file that have no effect.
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
	l := &DCGMList{Notes: notes}
	known := slices.Concat(dcgmFields())
	for _, row := range rows {
		at := slices.IndexFunc(known, func(f dcgmField) bool { return f.name == row.name })
		switch {
		case at < 0:
			l.gaps = addGap(l.gaps, row.name, "this program has no such field", "`gpu-textfile-collector metrics` lists those that it has")
		case known[at].number == nil && row.kind != "label":
			l.gaps = addGap(l.gaps, row.name, "a text cannot be a metric", "make its type label")
		default:
			f := known[at]
			f.kind = row.kind
			f.help = cmp.Or(row.help, f.help)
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

// Len is the number of metrics that the list gives on a card that supports them all.
func (l *DCGMList) Len() int { return len(l.metrics) }

// DropProfiling removes the profiling fields. Gaps then reports them with the cause and advice.
func (l *DCGMList) DropProfiling(cause, advice string) { l.drop(dcgmField.isProfiling, cause, advice) }

// DropXid does the same for the field that needs the kernel log.
func (l *DCGMList) DropXid(cause, advice string) {
	l.drop(func(f dcgmField) bool { return f.name == dcgmXid }, cause, advice)
}

func (l *DCGMList) drop(matches func(dcgmField) bool, cause, advice string) {
	for _, f := range slices.Concat(l.metrics, l.labels) {
		if matches(f) {
			l.gaps = addGap(l.gaps, f.name, cause, advice)
		}
	}
	l.metrics = slices.DeleteFunc(l.metrics, matches)
	l.labels = slices.DeleteFunc(l.labels, matches)
}

// Needs returns what the list's fields need from the driver and the host. The labels that name a
// GPU's holder need more: see AskForHolders.
func (l *DCGMList) Needs() (need backend.Need, sources observed.Sources) {
	need = backend.NeedMIG
	for _, f := range slices.Concat(l.metrics, l.labels) {
		if !f.isProfiling() {
			// These topics read the MIG mode too, but they are slow, and NeedMIG is enough for it.
			f.need &^= backend.NeedProfiling | backend.NeedLists
		}
		need |= f.need
		if f.source != "" {
			sources = append(sources, f.source)
		}
	}
	return need, sources
}
