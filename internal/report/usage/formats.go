package usage

import (
	"encoding/csv"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"

	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/records"
)

// The printers leave errors to the buffered writer that Print gives them.

// printJSON prints an array with one row on each line.
func (t *Table) printJSON(w io.Writer, rows []*Row) {
	if len(rows) == 0 {
		fmt.Fprintln(w, "[]")
		return
	}
	fields := t.fields()
	before := "["
	var members []byte
	for _, row := range rows {
		members = members[:0]
		for _, f := range fields {
			members = f.appendJSON(append(members, `,"`+f.key+`":`...), row)
		}
		fmt.Fprintf(w, "%s\n{%s}", before, members[1:])
		before = ","
	}
	fmt.Fprintln(w, "\n]")
}

func (f *field) appendJSON(b []byte, row *Row) []byte {
	if f.number == nil {
		return records.AppendString(b, row.names[f.position])
	}
	value, known := f.number(&row.Sums)
	if !known {
		return append(b, "null"...)
	}
	return strconv.AppendFloat(b, value, 'f', -1, 64)
}

func (t *Table) printCSV(w io.Writer, rows []*Row) {
	out := csv.NewWriter(w)
	defer out.Flush()
	fields := t.fields()
	cells := make([]string, len(fields))
	for i, f := range fields {
		cells[i] = f.key
	}
	_ = out.Write(cells)
	for _, row := range rows {
		for i := range fields {
			cells[i] = fields[i].csv(row)
		}
		_ = out.Write(cells)
	}
}

func (f *field) csv(row *Row) string {
	if f.number == nil {
		return escapeFormula(text.Safe(row.names[f.position]))
	}
	value, known := f.number(&row.Sums)
	if !known {
		return ""
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// escapeFormula puts an apostrophe before whatever a spreadsheet would compute: at the start of a
// name, and after a semicolon, which separates cells in many locales.
func escapeFormula(name string) string {
	parts := strings.Split(name, ";")
	for i, part := range parts {
		rest := strings.TrimLeftFunc(part, func(c rune) bool { return unicode.IsSpace(c) || c == '"' })
		if strings.IndexAny(rest, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
