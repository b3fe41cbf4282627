package usage

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"unicode"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/records"
)

// Print writes the rows in the query's format. It is an error that a workload has none.
func (t *Table) Print(to io.Writer) error {
	rows := t.sorted()
	if len(rows) == 0 && t.workload != "" {
		return fmt.Errorf("there is no record of the workload %.80q%s; usage without --workload lists them", t.workload, t.period())
	}
	w := bufio.NewWriter(to)
	switch {
	case t.format == "csv":
		t.printCSV(w, rows)
	case t.format == "json":
		t.printJSON(w, rows)
	case t.summary:
		t.printSummaries(w, rows)
	default:
		t.printText(w, rows)
	}
	return w.Flush() // it has the first error of any write
}

// A figure is a number of a row, whose value is "" if it is unknown.
type figure struct{ name, value string }

func (q *Query) figures(s *sums) (figures []figure) {
	add := func(name string, value float64, known bool) {
		f := figure{name: name}
		if known {
			f.value = strconv.FormatFloat(value, 'f', -1, 64)
		}
		figures = append(figures, f)
	}
	for c := range model.NumColumns {
		if spec := &model.Columns[c]; !spec.RecordOnly {
			value, known := s.Figure(c)
			add(spec.Key, value, known)
		}
		if c == model.Xids && q.priced { // its place in the released CSV
			add("cost", math.Round(q.cost(s)*1e6)/1e6, q.knowsCost(s))
		}
	}
	return figures
}

func (t *Table) printJSON(w io.Writer, rows []*row) {
	line := []byte("[")
	for i, r := range rows {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(line, "\n{"...)
		for j, c := range t.columns {
			line = append(records.AppendString(append(line, `"`+c.String()+`":`...), r.names[j]), ',')
		}
		for _, f := range t.figures(&r.sums) {
			if f.value == "" {
				f.value = "null"
			}
			line = append(line, `"`+f.name+`":`+f.value+","...)
		}
		fmt.Fprintf(w, "%s}", line[:len(line)-1])
		line = line[:0]
	}
	if len(rows) > 0 {
		line = append(line, '\n')
	}
	fmt.Fprintf(w, "%s]\n", line)
}

func (t *Table) printCSV(w io.Writer, rows []*row) {
	out := csv.NewWriter(w)
	defer out.Flush()
	var cells []string
	for _, c := range t.columns {
		cells = append(cells, c.String())
	}
	for _, f := range t.figures(&sums{}) {
		cells = append(cells, f.name)
	}
	_ = out.Write(cells) // Print reports it
	for _, r := range rows {
		cells = cells[:0]
		for _, name := range r.names {
			cells = append(cells, noFormula(text.Safe(name)))
		}
		for _, f := range t.figures(&r.sums) {
			cells = append(cells, f.value)
		}
		_ = out.Write(cells)
	}
}

// noFormula puts an apostrophe before whatever a spreadsheet would compute: at the start of a
// name, and after a semicolon, where those of many countries start a new cell.
func noFormula(name string) string {
	parts := strings.Split(name, ";")
	for i, part := range parts {
		rest := strings.TrimLeftFunc(part, func(c rune) bool { return unicode.IsSpace(c) || c == '"' })
		if strings.IndexAny(rest, "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
