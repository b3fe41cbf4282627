package collector

import (
	"cmp"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// A metric is the definition of one metric family.
type metric struct {
	name, help string
	kind       string // "gauge" or "counter"
	labels     []string
}

func gauge(name, help string, labels ...string) *metric {
	return &metric{name: name, help: help, kind: "gauge", labels: labels}
}

func counter(name, help string, labels ...string) *metric {
	return &metric{name: name, help: help, kind: "counter", labels: labels}
}

// with pairs the metric's label names with values, which come in the same order.
// Metrics that have the same label names can share the result.
func (m *metric) with(values ...string) labelSet {
	set := make(labelSet, len(m.labels))
	pairs := make([]dto.LabelPair, len(m.labels))
	values = slices.Clone(values)
	for i := range m.labels {
		pairs[i].Name = &m.labels[i]
		pairs[i].Value = &values[i]
		set[i] = &pairs[i]
	}
	set.sort()
	return set
}

func (m *metric) newFamily() *dto.MetricFamily {
	family := &dto.MetricFamily{Name: &m.name, Help: &m.help, Type: dto.MetricType_GAUGE.Enum()}
	if m.kind == "counter" {
		family.Type = dto.MetricType_COUNTER.Enum()
	}
	return family
}

func (m *metric) newSeries(labels labelSet, value float64) *dto.Metric {
	if m.kind == "counter" {
		return &dto.Metric{Label: labels, Counter: &dto.Counter{Value: &value}}
	}
	return &dto.Metric{Label: labels, Gauge: &dto.Gauge{Value: &value}}
}

// A labelSet is the labels of one series, sorted by name.
type labelSet []*dto.LabelPair

func (set labelSet) sort() {
	slices.SortFunc(set, func(a, b *dto.LabelPair) int { return strings.Compare(a.GetName(), b.GetName()) })
}

// compareSeries orders two series by their labels.
func compareSeries(a, b *dto.Metric) int {
	return slices.CompareFunc(a.Label, b.Label, func(a, b *dto.LabelPair) int {
		return cmp.Or(strings.Compare(a.GetName(), b.GetName()), strings.Compare(a.GetValue(), b.GetValue()))
	})
}
