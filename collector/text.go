package collector

import (
	"slices"
	"strconv"
	"strings"
)

// The text format is written here, and held to expfmt's by a test. expfmt takes a tree of protobuf
// messages and escapes each label again for every series, which made a third of a busy host's cycle.

// A labelSet is the text between a series' braces. The metrics that have the same labels share it.
type labelSet string

func appendLabel(set []byte, name, value string) []byte {
	if len(set) > 0 {
		set = append(set, ',')
	}
	set = append(append(set, name...), '=', '"')
	return append(appendEscaped(set, value, '"'), '"')
}

// appendEscaped escapes backslashes, line breaks and one more byte.
func appendEscaped(text []byte, s string, also byte) []byte {
	plain := 0
	for i := range len(s) {
		if c := s[i]; c == '\\' || c == '\n' || c == also {
			if c == '\n' {
				c = 'n'
			}
			text, plain = append(append(text, s[plain:i]...), '\\', c), i+1
		}
	}
	return append(text, s[plain:]...)
}

// A Section is the output of one collector or, without a name, the always-present metrics.
type Section struct {
	Name     string
	families []*family
}

func sortedFamilies(sections []Section) (families []*family) {
	for _, s := range sections {
		families = append(families, s.families...)
	}
	slices.SortFunc(families, func(a, b *family) int { return strings.Compare(a.name, b.name) })
	return families
}

// Text returns the sections' metrics in Prometheus's text format, sorted by name.
func Text(sections ...Section) []byte {
	const header, longestValue, trailer = 32, 28, 256
	families, size := sortedFamilies(sections), trailer
	for _, f := range families {
		size += 2*len(f.name) + len(f.help) + header
		for _, s := range f.series {
			size += len(f.name) + len(s.labels) + longestValue
		}
	}
	text := make([]byte, 0, size)
	for _, f := range families {
		text = appendEscaped(append(text, "# HELP "+f.name+" "...), f.help, '\\')
		text = append(text, "\n# TYPE "+f.name+" "+f.kind+"\n"...)
		for _, s := range f.series {
			if text = append(text, f.name...); s.labels != "" {
				text = append(append(append(text, '{'), s.labels...), '}')
			}
			text = append(appendValue(append(text, ' '), s.value), '\n')
		}
	}
	return text
}

func appendValue(text []byte, value float64) []byte {
	if whole := int64(value); value >= 0 && value < 1e5 && float64(whole) == value {
		return strconv.AppendInt(text, whole, 10) // most values, and a tenth of the work
	}
	return strconv.AppendFloat(text, value, 'g', -1, 64)
}
