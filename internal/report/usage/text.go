package usage

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
)

// rowsPerPage bounds the memory that aligning takes. Each page has its own titles.
const rowsPerPage = 20_000

// A textColumn is a column of figures in a printed table.
type textColumn struct {
	title string
	cell  func(*Sums) string
}

// printText prints the rows, one line for those that --top leaves out, and the total of both.
func (t *Table) printText(w io.Writer, rows, others []*Row) {
	total := Total(slices.Concat(rows, others))
	period := t.Period
	if period.Since.IsZero() {
		period.Since = t.time(total.Start)
	}
	if period.Until.IsZero() {
		period.Until = t.time(total.End)
	}
	fmt.Fprintf(w, "GPU usage%s\n", period.Phrase())

	keys := t.shownKeys(rows)
	figures := t.shownFigures(total)
	var columns []text.Column
	for _, key := range keys {
		columns = append(columns, text.Column{Title: key.title()})
	}
	for _, figure := range figures {
		columns = append(columns, text.Column{Title: figure.title, AlignRight: true})
	}

	for pageRows := range slices.Chunk(rows, rowsPerPage) {
		var lines [][]text.Cell
		for _, row := range pageRows {
			var names []string
			for _, key := range keys {
				names = append(names, row.ShownName(key))
			}
			lines = append(lines, textLine(names, figures, &row.Sums))
		}
		addSum := func(label string, s *Sums) {
			names := make([]string, len(keys))
			names[0] = label
			lines = append(lines, textLine(names, figures, s))
		}
		isLastPage := pageRows[len(pageRows)-1] == rows[len(rows)-1]
		if isLastPage && len(others) > 0 {
			addSum(fmt.Sprintf("(%d more)", len(others)), Total(others))
		}
		if isLastPage && len(rows)+len(others) > 1 {
			addSum("total", total)
		}
		// A bill is never shortened to fit a terminal.
		page := text.NewPage(text.Screen{Columns: text.Unlimited})
		page.Blank()
		page.Table(columns, lines)
		fmt.Fprint(w, page)
	}
}

func textLine(names []string, figures []textColumn, s *Sums) (cells []text.Cell) {
	for _, name := range names {
		cells = append(cells, text.Cell{Text: name})
	}
	for _, figure := range figures {
		cells = append(cells, text.Cell{Text: figure.cell(s)})
	}
	return cells
}

// shownKeys leaves out a namespace that is part of the workload's name, and has the cluster only
// where there are several.
func (t *Table) shownKeys(rows []*Row) []Key {
	keys := slices.Clone(t.keys[:t.asked])
	if slices.Contains(keys, Workload) {
		keys = slices.DeleteFunc(keys, func(key Key) bool { return key == Namespace })
		if !slices.Contains(keys, Cluster) && len(distinctNames(rows, Cluster)) > 1 {
			keys = append(keys, Cluster)
		}
	}
	for _, detail := range t.keys[t.identifying:] {
		if distinctNames(rows, detail) != nil {
			keys = append(keys, detail)
		}
	}
	return keys
}

// distinctNames returns the names that rows have for a key, sorted, without the empty one.
func distinctNames(rows []*Row, key Key) (names []string) {
	for _, row := range rows {
		if name := row.Name(key); name != "" {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, CompareNames)
	return slices.Compact(names)
}

// shownFigures returns the columns that the table of columns asks for, and the one that is sorted by.
func (t *Table) shownFigures(total *Sums) (figures []textColumn) {
	var shown []model.Column
	for c := range model.NumColumns {
		spec := &model.Columns[c]
		hidden := spec.Position == 0 || (spec.Optional && total.Get(c) == 0) || (spec.OfCard && !t.wholeCards)
		if !hidden || spec.Key == t.sort {
			shown = append(shown, c)
		}
	}
	position := func(c model.Column) int { return cmp.Or(model.Columns[c].Position, int(model.NumColumns)) }
	slices.SortFunc(shown, func(a, b model.Column) int { return position(a) - position(b) })

	for _, c := range shown {
		title := cmp.Or(model.Columns[c].Title, strings.ToUpper(model.Columns[c].Key))
		figures = append(figures, textColumn{title, func(s *Sums) string { return s.Text(c) }})
	}
	if t.Priced {
		figures = append(figures, textColumn{"COST", t.CostText})
	}
	return figures
}

// ShownName is Name for people. It is not escaped.
func (r *Row) ShownName(key Key) string {
	switch {
	case key == Workload && r.Name(Kind) == model.KindNone:
		return "(nobody)"
	case key == Workload && r.Name(Namespace) != "":
		return r.Name(Namespace) + "/" + r.Name(Workload)
	default:
		return cmp.Or(r.Name(key), model.Unknown)
	}
}
