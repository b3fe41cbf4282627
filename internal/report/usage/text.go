package usage

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
)

const dateLayout = "2006-01-02 15:04:05 MST"

// period names the bounds that were given, after a space.
func (q *Query) period() (words string) {
	if !q.Since.IsZero() {
		words += " from " + q.Since.Format(dateLayout)
	}
	if !q.Until.IsZero() {
		words += " until " + q.Until.Format(dateLayout)
	}
	return words
}

func (q *Query) date(ms int64) string { return time.UnixMilli(ms).In(q.zone).Format(dateLayout) }

func (t *Table) printText(w io.Writer, rows []*row) {
	if len(rows) == 0 {
		fmt.Fprintf(w, "There are no records%s.\n", t.period())
		return
	}
	all, period := total(rows), Query{Period: t.Period}
	if t.Since.IsZero() {
		period.Since = time.UnixMilli(all.start).In(t.zone)
	}
	if t.Until.IsZero() {
		period.Until = time.UnixMilli(all.end).In(t.zone)
	}
	fmt.Fprintf(w, "GPU usage%s\n\n", period.period())

	// A namespace goes before its pod's name, rather than into a column that is mostly empty.
	shown := slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool { return c == namespace && slices.Contains(t.columns, workload) })
	var titles []string
	for _, c := range shown {
		titles = append(titles, strings.ToUpper(strings.TrimPrefix(c.String(), "workload_")))
	}
	figures := textColumns()
	for _, spec := range figures {
		titles = append(titles, spec.Title)
	}
	if t.priced {
		titles = append(titles, "COST")
	}
	lines := [][]string{titles}
	line := func(names []string, s *sums) {
		for _, spec := range figures {
			names = append(names, spec.Text(&s.Amounts))
		}
		if t.priced {
			names = append(names, t.costText(s))
		}
		lines = append(lines, names)
	}
	for _, r := range rows {
		var names []string
		for _, c := range shown {
			names = append(names, t.shownName(r, c))
		}
		line(names, &r.sums)
	}
	if len(rows) > 1 && len(shown) > 0 {
		line(append([]string{"total"}, make([]string, len(shown)-1)...), all)
	}
	align(w, lines, len(shown))
}

func (t *Table) name(r *row, c column) string { return r.names[slices.Index(t.columns, c)] }

func (t *Table) shownName(r *row, c column) string {
	name := t.name(r, c)
	switch {
	case c == workload && t.name(r, kind) == model.KindNone:
		name = "(nobody)"
	case c == workload && t.name(r, namespace) != "":
		name = t.name(r, namespace) + "/" + name
	}
	return cmp.Or(text.Safe(name), model.Unknown)
}

// align prints the first columns, which are names, to the left, and the others to the right.
func align(w io.Writer, lines [][]string, names int) {
	widths := make([]int, len(lines[0]))
	for _, line := range lines {
		for i, cell := range line {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, line := range lines {
		for i, cell := range line {
			if i < names {
				line[i] = fmt.Sprintf("%-*s", widths[i], cell)
			} else {
				line[i] = fmt.Sprintf("%*s", widths[i], cell)
			}
		}
		fmt.Fprintln(w, strings.TrimRight(strings.Join(line, "  "), " "))
	}
}

// textColumns returns the columns of the table, in their order there.
func textColumns() []model.ColumnSpec {
	specs := slices.DeleteFunc(slices.Clone(model.Columns[:]), func(spec model.ColumnSpec) bool { return spec.Text == nil })
	slices.SortFunc(specs, func(a, b model.ColumnSpec) int { return a.Position - b.Position })
	return specs
}

func (s *sums) text(c model.Column) string { return model.Columns[c].Text(&s.Amounts) }

func (s *sums) idlePercent() string {
	if !s.IdleKnown() {
		return model.Unknown
	}
	return fmt.Sprintf("%.0f%%", 100*s.Get(model.IdleSeconds)/s.Get(model.AllocatedSeconds))
}

func (q *Query) costText(s *sums) string {
	if !q.knowsCost(s) {
		return model.Unknown
	}
	return model.Decimals(q.cost(s), 2)
}
