package collector

import (
	"slices"

	"gpu-textfile-collector/backend"
)

// A row publishes one field of the driver as one metric.
type row struct {
	field  backend.Field
	metric *metric
	// placeholder publishes an unsupported reading as 0.
	placeholder bool
	// per divides the field's value, to convert it to the metric's unit. 0 means no conversion.
	per float64
	// label is the value of the metric's last label, if several rows share the metric.
	label string
}

// classic returns the row of a gauge that older exporters also have. Their users expect 0 from a
// card that does not support it.
func classic(field backend.Field, name, help string) row {
	return row{field: field, metric: gauge(name, help, "minor"), placeholder: true}
}

func gaugeRow(field backend.Field, name, help string) row {
	return row{field: field, metric: gauge(name, help, "minor")}
}

func counterRow(field backend.Field, name, help string) row {
	return row{field: field, metric: counter(name, help, "minor")}
}

// addRows publishes the readings of a GPU. With extra label values, it publishes those of a part
// of the GPU, such as a MIG instance.
func (s *sink) addRows(rows []row, readings *backend.Readings, minor string, extraLabels ...string) {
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
		labels := append([]string{minor}, extraLabels...)
		if r.label != "" {
			labels = append(labels, r.label)
		}
		s.putReading(r.metric, reading, minor, r.metric.with(labels...))
	}
}

// addRowsOfDownGPU publishes the readings that a GPU still gave although it is down. The others
// get no placeholder and are not reported as failed.
func (s *sink) addRowsOfDownGPU(rows []row, dev *backend.Device) {
	if dev.Minor == "" {
		return
	}
	withValue := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !dev.Readings[r.field].OK() })
	s.addRows(withValue, &dev.Readings, dev.Minor)
}

// Having returns the names of the collectors' metrics whose reading has the status on a GPU.
// A metric with several readings is unsupported only if all of them are.
func Having(status backend.Status, collectors []Collector, dev *backend.Device) []string {
	var names []string
	for _, c := range collectors {
		for _, m := range metricsOf(c.rows) {
			if hasStatus(status, m, c.rows, dev) {
				names = append(names, m.name)
			}
		}
	}
	return names
}

func hasStatus(status backend.Status, m *metric, rows []row, dev *backend.Device) bool {
	var total, matching int
	for _, r := range rows {
		if r.metric != m {
			continue
		}
		total++
		if dev.Readings[r.field].Status == status {
			matching++
		}
	}
	if status == backend.Unsupported {
		return matching == total
	}
	return matching > 0
}
