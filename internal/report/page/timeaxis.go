package page

import (
	"fmt"
	"slices"
	"sort"
	"time"

	"gpu-textfile-collector/internal/report/usage"
)

// A window is a stretch of time, in milliseconds since 1970. The zero window is empty.
type window struct{ from, until int64 }

func (w window) length() time.Duration { return time.Duration(w.until-w.from) * time.Millisecond }

// with returns the shortest window that also holds another.
func (w window) with(other window) window {
	if w == (window{}) {
		return other
	}
	return window{min(w.from, other.from), max(w.until, other.until)}
}

func (w window) phrase(zone *time.Location) string {
	from := time.UnixMilli(w.from).In(zone)
	until := time.UnixMilli(w.until).In(zone)
	return from.Format(dateLayout) + " to " + until.Format(dateLayout+" MST")
}

// A step is the width of a chart's columns.
type step struct {
	key usage.Key
	// longest is the longest window that the step is used for.
	longest time.Duration
	// tickEvery lists how many columns may lie between two labels.
	tickEvery []int
	// slotLayout and tickLayout format a column's start, on hover and on the axis.
	slotLayout, tickLayout string
}

const (
	day  = 24 * time.Hour
	year = 366 * day
	// maxTicks is how many labels fit under a chart.
	maxTicks = 8
)

// steps has the finest first.
var steps = []step{
	{usage.Hour, 8 * day, []int{1, 2, 3, 6, 12, 24}, "Mon 2 Jan 15:04", "15:04"},
	{usage.Day, 125 * day, []int{2, 5, 7, 14, 21}, "Mon 2 Jan", "2 Jan"},
	{usage.Month, 20 * year, []int{1, 2, 3, 6, 12, 36}, "January 2006", "Jan 2006"},
}

// stepFor returns the position in steps of the finest that fits a window, or -1.
func stepFor(w window) int {
	return slices.IndexFunc(steps, func(s step) bool { return w.length() <= s.longest })
}

// A slot is the time of one column, cut to the chart's window.
type slot struct {
	window
	name string
}

// A tick is a label on an axis, at a position from 0 to 1.
type tick struct {
	Position float64
	Text     string
}

// A timeAxis divides a window into hours, days or months.
type timeAxis struct {
	// Step is "hour", "day" or "month".
	Step  usage.Key
	Title string
	Ticks []tick

	stepIndex int
	slots     []slot
}

func newTimeAxis(w window, zone *time.Location) (*timeAxis, error) {
	index := stepFor(w)
	if index < 0 {
		return nil, fmt.Errorf("the period from %s is too long for a chart; shorten it with --since and --until", w.phrase(zone))
	}
	s := steps[index]
	axis := &timeAxis{Step: s.key, stepIndex: index}
	axis.Title = fmt.Sprintf("Time (%s), by %s", time.UnixMilli(w.from).In(zone).Format("MST"), s.key)

	var starts []time.Time
	for from := w.from; from < w.until; {
		start, end := s.key.Bounds(time.UnixMilli(from).In(zone))
		starts = append(starts, start)
		until := min(end.UnixMilli(), w.until)
		axis.slots = append(axis.slots, slot{window{from, until}, start.Format(s.slotLayout)})
		from = until
	}
	axis.Ticks = s.ticks(starts)
	return axis, nil
}

// ticks labels some of the columns that start at the given times.
func (s step) ticks(starts []time.Time) (ticks []tick) {
	every := s.tickEvery[len(s.tickEvery)-1]
	if at := slices.IndexFunc(s.tickEvery, func(n int) bool { return len(starts) <= n*maxTicks }); at >= 0 {
		every = s.tickEvery[at]
	}
	for i, start := range starts {
		// A day or a month is labelled in its middle, and an hour where it starts.
		number := i
		position := float64(i) + 0.5
		label := start.Format(s.tickLayout)
		if s.key == usage.Hour {
			number = start.Hour()
			position = float64(i)
			if number == 0 {
				label = start.Format("Mon 2")
			}
		}
		if number%every == 0 {
			ticks = append(ticks, tick{position / float64(len(starts)), label})
		}
	}
	return ticks
}

// slotOf returns the column of a moment. One outside the window is in the nearest.
func (a *timeAxis) slotOf(moment int64) int {
	at := sort.Search(len(a.slots), func(i int) bool { return moment < a.slots[i].until })
	return min(at, len(a.slots)-1)
}

// width is that of a column, as a part of the axis.
func (a *timeAxis) width() float64 { return 1 / float64(len(a.slots)) }

// Fine reports whether the columns are too narrow for a gap between them.
func (a *timeAxis) Fine() bool { return len(a.slots) > 48 }

// positionOf returns where a moment lies on the axis, from 0 to 1.
func (a *timeAxis) positionOf(moment int64) float64 {
	at := a.slotOf(moment)
	s := a.slots[at]
	within := float64(moment-s.from) / float64(s.until-s.from)
	return (float64(at) + min(max(within, 0), 1)) * a.width()
}

// spread adds up rows that have the axis's step as a key, into one sum for each column.
func (a *timeAxis) spread(rows []*usage.Row) []usage.Sums {
	sums := make([]usage.Sums, len(a.slots))
	for _, row := range rows {
		sums[a.slotOf(row.Start)].Merge(&row.Sums)
	}
	return sums
}
