package collector

import (
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"

	"gpu-textfile-collector/backend"
)

// A metric is the definition of one family.
type metric struct {
	name, help string
	kind       dto.MetricType
	labels     []string
	// order holds the positions of the labels, sorted by name.
	order []int
}

func gauge(name, help string, labels ...string) *metric {
	m := &metric{name: name, help: help, kind: dto.MetricType_GAUGE, labels: labels}
	for _, label := range slices.Sorted(slices.Values(labels)) {
		m.order = append(m.order, slices.Index(labels, label))
	}
	return m
}

func counter(name, help string, labels ...string) *metric {
	m := gauge(name, help, labels...)
	m.kind = dto.MetricType_COUNTER
	return m
}

// A sink gathers series.
type sink struct {
	families map[*metric]*dto.MetricFamily
	// status receives the notes on unsupported and failed readings.
	status  *sink
	options *Options
}

// A labelSet can be shared by the series of all metrics that have the same labels.
type labelSet []*dto.LabelPair

// with takes the values in the order of the metric's definition.
func (m *metric) with(values ...string) labelSet {
	pairs := make([]struct {
		dto.LabelPair
		value string
	}, len(m.order))
	set := make(labelSet, len(m.order))
	for i, at := range m.order {
		p := &pairs[i]
		p.value = values[at]
		p.Name, p.Value = &m.labels[at], &p.value
		set[i] = &p.LabelPair
	}
	return set
}

func (s *sink) add(m *metric, value float64, labels ...string) { s.put(m, value, m.with(labels...)) }

func (s *sink) put(m *metric, value float64, labels labelSet) {
	family := s.families[m]
	if family == nil {
		if s.families == nil {
			s.families = map[*metric]*dto.MetricFamily{}
		}
		family = &dto.MetricFamily{Name: &m.name, Help: &m.help, Type: &m.kind}
		s.families[m] = family
	}
	series := &dto.Metric{Label: labels}
	if m.kind == dto.MetricType_COUNTER {
		series.Counter = &dto.Counter{Value: &value}
	} else {
		series.Gauge = &dto.Gauge{Value: &value}
	}
	family.Metric = append(family.Metric, series)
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

// sorted returns the families by name and their series by labels. Of series with the same
// labels it keeps the first: a GPU that is gone may share its numbers with one that is not.
func (s *sink) sorted() []*dto.MetricFamily {
	families := make([]*dto.MetricFamily, 0, len(s.families))
	for _, f := range s.families {
		slices.SortStableFunc(f.Metric, compareLabels)
		f.Metric = slices.CompactFunc(f.Metric, func(a, b *dto.Metric) bool { return compareLabels(a, b) == 0 })
		families = append(families, f)
	}
	sortFamilies(families)
	return families
}

// compareLabels allows for a family whose series differ in their label names.
func compareLabels(a, b *dto.Metric) int {
	return slices.CompareFunc(a.Label, b.Label, func(x, y *dto.LabelPair) int {
		if order := strings.Compare(*x.Value, *y.Value); order != 0 || x.Name == y.Name {
			return order
		}
		return strings.Compare(*x.Name, *y.Name)
	})
}

func sortFamilies(families []*dto.MetricFamily) {
	slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return strings.Compare(*a.Name, *b.Name) })
}

// Merge returns the families of all groups, sorted by name.
func Merge(groups []Group) []*dto.MetricFamily {
	var families []*dto.MetricFamily
	for _, g := range groups {
		families = append(families, g.Families...)
	}
	sortFamilies(families)
	return families
}
