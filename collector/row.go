package collector

import (
	"slices"

	"gpu-textfile-collector/backend"
)

// A row publishes one field.
type row struct {
	field  backend.Field
	metric *metric
	// placeholder makes an unsupported reading 0.
	placeholder bool
	// per is how many of the field's units make one of the metric's, if not 1.
	per float64
	// label is the value of the metric's last label, where several rows share the metric.
	label string
}

// classic is a gauge whose established name promises 0 on a card that does not support it.
func classic(field backend.Field, name, help string) row {
	return row{field: field, metric: gauge(name, help, "minor"), placeholder: true}
}

func gaugeRow(field backend.Field, name, help string) row {
	return row{field: field, metric: gauge(name, help, "minor")}
}

func counterRow(field backend.Field, name, help string) row {
	return row{field: field, metric: counter(name, help, "minor")}
}

// addRows publishes the readings of a GPU, or of a part of it that further labels name.
func (s *sink) addRows(rows []row, readings *backend.Readings, minor string, further ...string) {
	values := slices.Concat([]string{minor}, further)
	var plain labelSet
	for _, r := range rows {
		reading := readings[r.field]
		if r.per != 0 {
			reading.Value /= r.per
		}
		if reading.Status == backend.Unsupported && r.placeholder {
			s.status.add(unsupported, 1, minor, r.metric.name)
			if !s.options.OmitUnsupported {
				reading = backend.Value(0)
			}
		}
		if r.label != "" {
			s.putReading(r.metric, reading, minor, r.metric.with(append(values, r.label)...))
			continue
		}
		if plain == "" {
			plain = r.metric.with(values...)
		}
		s.putReading(r.metric, reading, minor, plain)
	}
}

// addLastWords publishes what a GPU that is down still said of itself, and nothing about the rest.
func (s *sink) addLastWords(rows []row, dev *backend.Device) {
	if dev.Minor != "" {
		s.addRows(slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !dev.Readings[r.field].OK() }), &dev.Readings, dev.Minor)
	}
}

// Having returns the names of the collectors' metrics that have a status on a GPU. A metric
// of several readings is unsupported only if all of them are.
func Having(status backend.Status, collectors []Collector, dev *backend.Device) []string {
	var names []string
	for _, c := range collectors {
		for _, m := range metricsOf(c.rows) {
			has := func(r row) bool { return r.metric == m && dev.Readings[r.field].Status == status }
			other := func(r row) bool { return r.metric == m && !has(r) }
			if slices.ContainsFunc(c.rows, has) && (status != backend.Unsupported || !slices.ContainsFunc(c.rows, other)) {
				names = append(names, m.name)
			}
		}
	}
	return names
}
