package rig

import (
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// A Series is one sample of the output.
type Series struct {
	Name   string
	Labels map[string]string
	Value  float64
}

// ID returns the name with the labels, in order.
func (s Series) ID() string {
	set := model.LabelSet{}
	for name, value := range s.Labels {
		set[model.LabelName(name)] = model.LabelValue(value)
	}
	return s.Name + set.String()
}

// Metrics is a parsed metrics file.
type Metrics []Series

// Parse reads metrics as node_exporter does, and also refuses a series that is there twice.
func Parse(text string) (Metrics, error) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	var metrics Metrics
	seen := map[string]bool{}
	for name, family := range families {
		for _, m := range family.Metric {
			s := Series{name, map[string]string{}, m.GetGauge().GetValue() + m.GetCounter().GetValue() + m.GetUntyped().GetValue()}
			for _, l := range m.Label {
				s.Labels[l.GetName()] = l.GetValue()
			}
			id := s.ID()
			if seen[id] {
				return nil, fmt.Errorf("%s is there twice", id)
			}
			seen[id] = true
			metrics = append(metrics, s)
		}
	}
	return metrics, err
}

// Select returns the series that match a name with some of their labels, as in `up{minor="0"}`.
// A label that a series lacks counts as empty. A name that ends in _ matches as a prefix.
func (m Metrics) Select(selector string) (selected Metrics) {
	want := Get(Parse(selector + " 0\n"))[0]
	for _, s := range m {
		matches := s.Name == want.Name || (strings.HasSuffix(want.Name, "_") && strings.HasPrefix(s.Name, want.Name))
		for name, value := range want.Labels {
			matches = matches && s.Labels[name] == value
		}
		if matches {
			selected = append(selected, s)
		}
	}
	return selected
}

// Sum adds up the series that match.
func (m Metrics) Sum(selector string) (sum float64) {
	for _, s := range m.Select(selector) {
		sum += s.Value
	}
	return sum
}

// ByID returns the values by ID, without the series whose names start with one of the prefixes.
func (m Metrics) ByID(without ...string) map[string]float64 {
	values := map[string]float64{}
	for _, s := range m {
		if !slices.ContainsFunc(without, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) }) {
			values[s.ID()] = s.Value
		}
	}
	return values
}
