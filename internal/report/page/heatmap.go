package page

import (
	"fmt"
	"math"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/usage"
)

// heatLevels is the number of shades above the one for zero. The style sheet has a class for each.
const heatLevels = 5

// A heatMap shows one measure over time, with a row for each GPU or host.
type heatMap struct {
	Title, Note string
	// Palette is a CSS class, which gives the hue.
	Palette string
	// RowTitle and SummaryTitle stand above the rows' labels and their summaries.
	RowTitle, SummaryTitle string
	Legend                 []legendEntry
	Time                   *timeAxis
	Rows                   []heatRow

	measure   measure
	summarize func(*usage.Sums) string
}

// A measure is what a heat map shows.
type measure struct {
	of func(*usage.Sums) (value float64, known bool)
	// top is the value of the darkest shade.
	top  float64
	unit string
}

// A rowName's Label is cut short where space is tight, and its Suffix never is.
type rowName struct{ Label, Suffix, Hover string }

type heatRow struct {
	rowName
	Summary string
	Cells   []cell
	Marks   []mark
}

// A cell's position and width are parts of its row.
type cell struct {
	X, Width     float64
	Class, Hover string
}

// A mark is an event, at a position from 0 to 1.
type mark struct {
	Position float64
	Hover    string
}

func newHeatMap(title, palette string, axis *timeAxis, m measure) *heatMap {
	h := &heatMap{Title: title, Palette: palette, Time: axis, SummaryTitle: "Mean", measure: m}
	h.summarize = func(s *usage.Sums) string {
		_, text := m.shade(s)
		return text
	}
	h.Legend = []legendEntry{{Class: "level0", Label: "0"}}
	for level := 1; level <= heatLevels; level++ {
		label := fmt.Sprintf("≤ %.0f%s", m.top*float64(level)/heatLevels, m.unit)
		h.Legend = append(h.Legend, legendEntry{Class: fmt.Sprint("level", level), Label: label})
	}
	h.Legend = append(h.Legend, missingEntry)
	return h
}

// addRow takes the rows of a table that has the axis's step as a key.
func (h *heatMap) addRow(name rowName, rows []*usage.Row, marks []mark) {
	row := heatRow{rowName: name, Marks: marks, Summary: h.summarize(usage.Total(rows))}
	width := h.Time.width()
	for i, sums := range h.Time.spread(rows) {
		class, text := h.measure.shade(&sums)
		row.Cells = append(row.Cells, cell{X: float64(i) * width, Width: width, Class: class, Hover: h.Time.slots[i].name + ": " + text})
	}
	h.Rows = append(h.Rows, row)
}

// shade returns the CSS class and the text of some sums.
func (m measure) shade(s *usage.Sums) (class, text string) {
	if isEmpty(s) {
		return missingEntry.Class, noData
	}
	value, known := m.of(s)
	if !known {
		return missingEntry.Class, noData
	}
	level := min(int(math.Ceil(value/m.top*heatLevels)), heatLevels)
	return fmt.Sprint("level", level), model.Decimals(value, 0) + m.unit
}

// percentage makes a measure of a ratio.
func percentage(ratio func(*usage.Sums) (float64, bool)) measure {
	inPercent := func(s *usage.Sums) (float64, bool) {
		value, known := ratio(s)
		return 100 * value, known
	}
	return measure{of: inPercent, top: 100, unit: "%"}
}

// newUtilizationMap shows what usage calls utilization, which only a workload with a process has.
func newUtilizationMap(axis *timeAxis) *heatMap {
	h := newHeatMap("Utilization", "blues", axis, percentage(utilization))
	h.Note = "The mean while a process was on the GPU."
	h.Legend[len(h.Legend)-1].Label = "No process, or no data"
	return h
}

func utilization(s *usage.Sums) (float64, bool) { return s.Figure(model.Utilization) }
