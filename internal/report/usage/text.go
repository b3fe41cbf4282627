package usage

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/report/text"
)

const (
	dateLayout = "2006-01-02 15:04:05 MST"
	unknown    = "-"
)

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
	titles = append(titles, "GPU HOURS", "IDLE HOURS", "KWH", "UTIL", "PEAK MEMORY", "XIDS")
	if t.priced {
		titles = append(titles, "COST")
	}
	lines := [][]string{titles}
	line := func(names []string, s *sums) {
		names = append(names, decimals(s.billed/3600, 2), s.idleHours(), s.energyText(), s.utilization(), s.memoryText(), fmt.Sprint(s.xids))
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
	case c == workload && t.name(r, kind) == usage.KindNone:
		name = "(nobody)"
	case c == workload && t.name(r, namespace) != "":
		name = t.name(r, namespace) + "/" + name
	}
	return cmp.Or(text.Safe(name), unknown)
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

// decimals never shows something as nothing.
func decimals(value float64, places int) string {
	shown := fmt.Sprintf("%.*f", places, value)
	if value > 0 && strings.Trim(shown, "0.") == "" {
		return "<" + shown[:len(shown)-1] + "1"
	}
	return shown
}

func orUnknown(known bool, value string) string {
	if !known {
		return unknown
	}
	return value
}

func percent(part, whole float64) string {
	return orUnknown(whole > 0, fmt.Sprintf("%.0f%%", 100*part/whole))
}

func (s *sums) idleHours() string   { return orUnknown(s.allocated > 0, decimals(s.idle/3600, 2)) }
func (s *sums) energyText() string  { return orUnknown(s.metered, decimals(s.kWh(), 3)) }
func (s *sums) utilization() string { return percent(s.busy, s.sampled) }

func (s *sums) memoryText() string {
	return orUnknown(s.memory > 0, decimals(float64(s.memory)/(1<<30), 1)+" GiB")
}

func (q *Query) costText(s *sums) string { return orUnknown(q.knowsCost(s), decimals(q.cost(s), 2)) }
