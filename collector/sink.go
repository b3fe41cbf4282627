package collector

import (
	"slices"

	dto "github.com/prometheus/client_model/go"

	"gpu-textfile-collector/backend"
)

// A sink gathers the series of one collector.
type sink struct {
	families map[*metric]*dto.MetricFamily
	// status receives the series about unsupported and failed readings.
	status  *sink
	options *Options
}

// add adds a series. The label values come in the order of the metric's definition.
func (s *sink) add(m *metric, value float64, labels ...string) { s.put(m, value, m.with(labels...)) }

// put adds a series whose labels are already paired with their names.
func (s *sink) put(m *metric, value float64, labels labelSet) {
	if s.families == nil {
		s.families = map[*metric]*dto.MetricFamily{}
	}
	family := s.families[m]
	if family == nil {
		family = m.newFamily()
		s.families[m] = family
	}
	family.Metric = append(family.Metric, m.newSeries(labels, value))
}

// putValue adds a reading if it has a value.
func (s *sink) putValue(m *metric, r backend.Reading, labels labelSet) {
	if r.OK() {
		s.put(m, r.Value, labels)
	}
}

// putReading adds a reading if it has a value, and reports it in nvidia_read_failed if it failed.
func (s *sink) putReading(m *metric, r backend.Reading, minor string, labels labelSet) {
	s.putValue(m, r, labels)
	s.noteBroken(m, r.Status, minor)
}

// noteBroken adds a series to nvidia_read_failed if the status is a failure.
func (s *sink) noteBroken(m *metric, status backend.Status, minor string) {
	switch status {
	case backend.NoPermission:
		s.status.add(readFailed, 1, minor, m.name, "no_permission")
	case backend.Failed:
		s.status.add(readFailed, 1, minor, m.name, "failed")
	}
}

// section returns what was gathered, sorted. If several series have the same labels, the first
// one is kept: a GPU that is gone may have the same index and minor number as one that is present.
func (s *sink) section(name string) Section {
	section := Section{Name: name}
	for _, family := range s.families {
		slices.SortStableFunc(family.Metric, compareSeries)
		family.Metric = slices.CompactFunc(family.Metric, func(a, b *dto.Metric) bool { return compareSeries(a, b) == 0 })
		section.families = append(section.families, family)
	}
	sortFamilies(section.families)
	return section
}
