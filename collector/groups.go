package collector

import (
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
)

// A Group is a Section in Prometheus's data model, sorted.
type Group struct {
	Name     string
	Families []*dto.MetricFamily
}

// Groups converts sections, for programs that take the metrics further.
func Groups(sections []Section) []Group {
	groups := make([]Group, len(sections))
	for i, section := range sections {
		groups[i].Name = section.Name
		for _, f := range sortedFamilies(sections[i : i+1]) {
			groups[i].Families = append(groups[i].Families, f.message())
		}
	}
	return groups
}

// Merge returns the families of all groups, sorted by name.
func Merge(groups []Group) []*dto.MetricFamily {
	var families []*dto.MetricFamily
	for _, g := range groups {
		families = append(families, g.Families...)
	}
	slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return strings.Compare(*a.Name, *b.Name) })
	return families
}

func (f *family) message() *dto.MetricFamily {
	message := &dto.MetricFamily{Name: &f.name, Help: &f.help, Type: dto.MetricType_GAUGE.Enum()}
	for _, s := range f.series {
		m := &dto.Metric{Label: s.labels.pairs(), Gauge: &dto.Gauge{Value: &s.value}}
		if f.kind == "counter" {
			message.Type, m.Gauge, m.Counter = dto.MetricType_COUNTER.Enum(), nil, &dto.Counter{Value: &s.value}
		}
		message.Metric = append(message.Metric, m)
	}
	return message
}

// pairs is the reverse of appendLabel.
func (set labelSet) pairs() (pairs []*dto.LabelPair) {
	for rest := string(set); rest != ""; rest = strings.TrimPrefix(rest[1:], ",") {
		var name string
		var value []byte
		for name, rest, _ = strings.Cut(rest, `="`); rest[0] != '"'; rest = rest[1:] {
			if strings.HasPrefix(rest, `\n`) {
				value, rest = append(value, '\n'), rest[1:]
				continue
			}
			rest = strings.TrimPrefix(rest, `\`)
			value = append(value, rest[0])
		}
		pairs = append(pairs, &dto.LabelPair{Name: &name, Value: new(string(value))})
	}
	return pairs
}
