package collector

import (
	"cmp"
	"errors"
	"slices"
	"strings"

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

// DCGMNames says whose default list to publish.
type DCGMNames string

// The choices. dcgm-exporter 4.9 renamed most fields, and changed the units of many.
const (
	DCGMNames48   DCGMNames = "4.8"
	DCGMNames49   DCGMNames = "4.9"
	DCGMNamesBoth DCGMNames = "both"
)

// DefaultDCGMList returns the default list of dcgm-exporter 4.8.
func DefaultDCGMList() *DCGMList { return DefaultDCGMListOf(DCGMNames48) }

// DefaultDCGMListOf returns the default list of one release of dcgm-exporter, or of both.
func DefaultDCGMListOf(names DCGMNames) *DCGMList {
	l := &DCGMList{}
	for _, row := range dcgmTable() {
		hasOld := row.old.isDefault && names != DCGMNames49
		hasNew := row.new.isDefault && names != DCGMNames48
		isDuplicate := hasOld && row.new.name == row.old.name
		if hasOld {
			l.add(row.as(row.old))
		}
		if hasNew && !isDuplicate {
			l.add(row.as(row.new))
		}
	}
	return l
}

// ParseDCGMList returns the list in a counters file, which may use the names of any release.
func ParseDCGMList(text string) (*DCGMList, error) {
	rows, notes, err := parseCounters(text)
	if err != nil {
		return nil, err
	}
	l := &DCGMList{Notes: notes}
	table := dcgmTable()
	for _, row := range rows {
		f, known := findDCGMField(table, row.name)
		switch {
		case !known:
			l.gaps = addGap(l.gaps, row.name, "this program has no such field", "`gpu-textfile-collector metrics` lists those that it has")
		case f.number == nil && row.kind != "label":
			l.gaps = addGap(l.gaps, row.name, "a text cannot be a metric", "make its type label")
		default:
			f.kind = row.kind
			f.help = cmp.Or(row.help, f.help)
			l.add(f)
		}
	}
	return l, nil
}

// Check returns an error, with the causes, if the list can give no series on any GPU.
func (l *DCGMList) Check() error {
	if len(l.metrics) > 0 {
		return nil
	}
	var causes []string
	for _, gap := range l.gaps {
		cause := gap.Problem()
		if gap.Advice != "" {
			cause += " (" + gap.Advice + ")"
		}
		causes = append(causes, cause)
	}
	return errors.New("it gives no series: " + strings.Join(causes, "; "))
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

// DropXid does the same for the fields that need the kernel log.
func (l *DCGMList) DropXid(cause, advice string) { l.drop(dcgmField.isXid, cause, advice) }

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
		if f.source != "" && !sources.Has(f.source) {
			sources = append(sources, f.source)
		}
	}
	return need, sources
}
