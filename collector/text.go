package collector

import (
	"bytes"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"google.golang.org/protobuf/proto"
)

// A Section is the output of one collector. The section without a name holds the metrics that
// are always present.
type Section struct {
	Name     string
	families []*dto.MetricFamily
}

// Text returns the sections' metrics in Prometheus's text format, sorted by name.
func Text(sections ...Section) []byte {
	var families []*dto.MetricFamily
	for _, section := range sections {
		families = append(families, section.families...)
	}
	sortFamilies(families)

	// A buffer that grows as it fills would allocate three times as much.
	text := bytes.NewBuffer(make([]byte, 0, estimateSize(families)))
	for _, family := range families {
		// This cannot fail: the writer is a buffer, and a sink makes no empty or mistyped family.
		_, _ = expfmt.MetricFamilyToText(text, family)
	}
	return text.Bytes()
}

// estimateSize returns a little more than the length of the families' text, unless many
// characters need escaping.
func estimateSize(families []*dto.MetricFamily) (size int) {
	const headerSize, valueSize, labelSyntax = 32, 32, len(`="",`)
	for _, family := range families {
		size += headerSize + 2*len(family.GetName()) + len(family.GetHelp())
		for _, series := range family.Metric {
			size += len(family.GetName()) + valueSize
			for _, label := range series.Label {
				size += len(label.GetName()) + len(label.GetValue()) + labelSyntax
			}
		}
	}
	return size
}

// A Group is a Section for programs that process the metrics further. Its families are sorted by name.
type Group struct {
	Name     string
	Families []*dto.MetricFamily
}

// Groups converts sections. The result is a deep copy, so the caller may change any label.
func Groups(sections []Section) []Group {
	groups := make([]Group, len(sections))
	for i, section := range sections {
		groups[i].Name = section.Name
		for _, family := range section.families {
			groups[i].Families = append(groups[i].Families, proto.CloneOf(family))
		}
	}
	return groups
}

// Merge returns the families of all groups, sorted by name.
func Merge(groups []Group) []*dto.MetricFamily {
	var families []*dto.MetricFamily
	for _, group := range groups {
		families = append(families, group.Families...)
	}
	sortFamilies(families)
	return families
}

func sortFamilies(families []*dto.MetricFamily) {
	slices.SortFunc(families, func(a, b *dto.MetricFamily) int { return strings.Compare(a.GetName(), b.GetName()) })
}
