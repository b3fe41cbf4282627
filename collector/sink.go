package collector

import (
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
)

// A metric is the definition of one family.
type metric struct {
	name, help string
	kind       string // "gauge" or "counter"
	labels     []string
	// order holds the positions of the labels, sorted by name.
	order []int
}

func gauge(name, help string, labels ...string) *metric {
	m := &metric{name: name, help: help, kind: "gauge", labels: labels, order: make([]int, len(labels))}
	for i := range m.order {
		m.order[i] = i
	}
	slices.SortFunc(m.order, func(a, b int) int { return strings.Compare(labels[a], labels[b]) })
	return m
}

func counter(name, help string, labels ...string) *metric {
	m := gauge(name, help, labels...)
	m.kind = "counter"
	return m
}

// with takes the values in the order of the metric's definition.
func (m *metric) with(values ...string) labelSet {
	var room [512]byte
	set := room[:0]
	for _, at := range m.order {
		set = appendLabel(set, m.labels[at], values[at])
	}
	return labelSet(set)
}

// A family is a metric with its series.
type family struct {
	*metric
	series []series
}

type series struct {
	labels labelSet
	value  float64
}

// A sink gathers series.
type sink struct {
	families map[*metric]*family
	// status receives the notes on unsupported and failed readings.
	status  *sink
	options *Options
}

func (s *sink) add(m *metric, value float64, labels ...string) { s.put(m, value, m.with(labels...)) }

func (s *sink) put(m *metric, value float64, labels labelSet) {
	f := s.families[m]
	if f == nil {
		if s.families == nil {
			s.families = map[*metric]*family{}
		}
		f = &family{m, make([]series, 0, 8)}
		s.families[m] = f
	}
	f.series = append(f.series, series{labels, value})
}

// putValue adds a reading if it has a value.
func (s *sink) putValue(m *metric, r backend.Reading, labels labelSet) {
	if r.OK() {
		s.put(m, r.Value, labels)
	}
}

// putReading is putValue that also notes a reading that is broken.
func (s *sink) putReading(m *metric, r backend.Reading, minor string, labels labelSet) {
	s.putValue(m, r, labels)
	s.noteBroken(m, r.Status, minor)
}

func (s *sink) noteBroken(m *metric, status backend.Status, minor string) {
	switch status {
	case backend.NoPermission:
		s.status.add(readFailed, 1, minor, m.name, "no_permission")
	case backend.Failed:
		s.status.add(readFailed, 1, minor, m.name, "failed")
	}
}

// section sorts each family's series by their labels. Of series with the same labels it keeps
// the first: a GPU that is gone may share its numbers with one that is not.
func (s *sink) section(name string) Section {
	section := Section{Name: name}
	var order []int // sorting positions is stable, and far quicker than a stable sort
	for _, f := range s.families {
		order = order[:0]
		for i := range f.series {
			order = append(order, i)
		}
		slices.SortFunc(order, func(a, b int) int {
			if byLabels := strings.Compare(string(f.series[a].labels), string(f.series[b].labels)); byLabels != 0 {
				return byLabels
			}
			return a - b
		})
		sorted := make([]series, len(order))
		for i, at := range order {
			sorted[i] = f.series[at]
		}
		f.series = slices.CompactFunc(sorted, func(a, b series) bool { return a.labels == b.labels })
		section.families = append(section.families, f)
	}
	return section
}
