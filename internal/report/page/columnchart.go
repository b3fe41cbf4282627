package page

import (
	"math"
	"slices"
	"strconv"
)

// A columnChart stacks the values of some series over time.
type columnChart struct {
	Title, Unit, Note string
	Legend            []legendEntry
	Time              *timeAxis
	Ticks             []tick
	Columns           []column
}

// A legendEntry explains a colour, which a CSS class gives.
type legendEntry struct {
	Class, Label string
	// Value is the total of the series, if the legend shows one.
	Value string
}

var missingEntry = legendEntry{Class: "missing", Label: "No data"}

// A column's position and size are parts of the plot, from its top left corner.
type column struct {
	X, Width float64
	Hover    string
	Segments []segment
}

type segment struct {
	Class     string
	Y, Height float64
}

// A stack is the data of one column: a value for each series of the legend, or none if it is missing.
type stack struct {
	values []float64
	hover  string
}

// plot scales the stacks, of which there is one for each slot of the chart's time.
func (c *columnChart) plot(stacks []stack) {
	var largest float64
	for _, s := range stacks {
		largest = max(largest, sum(s.values))
	}
	top, ticks := valueAxis(largest)
	c.Ticks = ticks

	gap := 0.14
	if c.Time.Fine() {
		gap = 0
	}
	width := c.Time.width()
	for i, s := range stacks {
		col := column{X: (float64(i) + gap/2) * width, Width: (1 - gap) * width, Hover: c.Time.slots[i].name + ": " + s.hover}
		if s.values == nil {
			col.Hover += noData
			col.Segments = []segment{{Class: missingEntry.Class, Height: 1}}
		}
		y := 1.0
		for series, value := range s.values {
			if value > 0 {
				y -= value / top
				col.Segments = append(col.Segments, segment{c.Legend[series].Class, y, value / top})
			}
		}
		c.Columns = append(c.Columns, col)
	}

	hasGaps := slices.ContainsFunc(stacks, func(s stack) bool { return s.values == nil })
	if hasGaps {
		c.Legend = append(c.Legend, missingEntry)
	}
}

// valueAxis returns a round number at or above the largest value, and the labels up to it.
func valueAxis(largest float64) (top float64, ticks []tick) {
	const maxIntervals = 5
	// rounding keeps a stack of 100.01 % from adding an interval.
	const rounding = 0.999
	if largest <= 0 {
		largest = 1
	}
	largest *= rounding

	exponent := int(math.Floor(math.Log10(largest / maxIntervals)))
	var interval float64
	for _, factor := range []float64{1, 2, 5, 10} {
		interval = factor * math.Pow10(exponent)
		if largest <= maxIntervals*interval {
			break
		}
	}
	intervals := math.Ceil(largest / interval)
	decimals := max(-int(math.Floor(math.Log10(interval))), 0)
	for i := 0.0; i <= intervals; i++ {
		ticks = append(ticks, tick{i / intervals, withCommas(strconv.FormatFloat(i*interval, 'f', decimals, 64))})
	}
	return intervals * interval, ticks
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}
