package records

import (
	"fmt"
	"strconv"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"gpu-textfile-collector/internal/model"
)

const (
	// Version is that of the line's format. New keys do not change it.
	Version = 1
	// MaxLine is more bytes than any line has.
	MaxLine = 128 << 10
	// maxName is the most bytes of a name that are written, which keeps a line within MaxLine.
	maxName = 1024
)

// AppendLine appends a record as a line of JSON. Empty names and unknown figures are left out.
func AppendLine(b []byte, r *model.Record) []byte {
	b = fmt.Appendf(b, `{"version":%d,"id":`, Version)
	b = AppendString(b, fmt.Sprint(truncate(r.Stream), "-", r.Number))
	if r.Open {
		b = append(b, `,"open":true`...)
	}
	b = fmt.Appendf(b, `,"start":"%s","end":"%s"`, formatDate(r.Start), formatDate(r.End))
	for _, label := range model.Labels {
		if name := *label.In(r); name != "" {
			b = AppendString(appendKey(b, label.Key), truncate(name))
		}
	}
	for c := range model.NumColumns {
		spec := &model.Columns[c]
		value, known := r.Figure(c)
		if known && (value != 0 || !spec.OmitZero) {
			b = strconv.AppendFloat(appendKey(b, spec.Key), value, 'f', -1, 64)
		}
	}
	return append(b, "}\n"...)
}

func appendKey(b []byte, key string) []byte {
	b = append(b, `,"`...)
	b = append(b, key...)
	return append(b, `":`...)
}

func truncate(name string) string { return name[:min(len(name), maxName)] }

func formatDate(ms int64) string { return time.UnixMilli(ms).UTC().Format("2006-01-02T15:04:05.000Z") }

// AppendString appends a JSON string. Unlike encoding/json, it escapes every character that a
// terminal might act on, such as the C1 controls and the bidirectional overrides.
func AppendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', byte(c))
		case c >= ' ' && c <= '~':
			b = append(b, byte(c))
		case unicode.IsPrint(c):
			b = utf8.AppendRune(b, c)
		default:
			for _, unit := range utf16.AppendRune(nil, c) {
				b = append(b, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
			}
		}
	}
	return append(b, '"')
}
