package text

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"
)

const columnGap = "  "

// A Column describes one column of a table.
type Column struct {
	Title      string
	AlignRight bool
	// MinWidth is the width to which its texts may be shortened. At 0 they never are.
	MinWidth int
	// DropOrder, if above 0, lets the column be left out where shortening is not enough. The highest goes first.
	DropOrder int
}

// Table adds aligned rows under their titles. Each row has one cell for each column. A column
// whose cells are all empty is left out.
func (p *Page) Table(columns []Column, rows [][]Cell) {
	titles := make([]Cell, len(columns))
	for i, column := range columns {
		titles[i] = Cell{Safe(column.Title), Bold}
	}
	table := [][]Cell{titles}
	widths := make([]int, len(columns))
	for _, row := range rows {
		row = slices.Clone(row)
		for i := range row {
			row[i].Text = Safe(row[i].Text)
			if row[i].Text != "" {
				widths[i] = max(widths[i], uniseg.StringWidth(titles[i].Text), uniseg.StringWidth(row[i].Text))
			}
		}
		table = append(table, row)
	}
	widths = fit(columns, widths, p.screen.Columns)
	for _, row := range table {
		p.addRow(columns, widths, row)
	}
}

func (p *Page) addRow(columns []Column, widths []int, row []Cell) {
	var parts []string
	for i, cell := range row {
		if widths[i] == 0 {
			continue
		}
		cell.Text = shorten(cell.Text, widths[i])
		padding := strings.Repeat(" ", widths[i]-uniseg.StringWidth(cell.Text))
		if columns[i].AlignRight {
			parts = append(parts, padding+p.paint(cell))
		} else {
			parts = append(parts, p.paint(cell)+padding)
		}
	}
	p.lines = append(p.lines, strings.TrimRight(strings.Join(parts, columnGap), " "))
}

// fit returns widths that fit the screen, if the columns allow it. A width of 0 leaves a column out.
func fit(columns []Column, natural []int, screenWidth int) []int {
	widths := make([]int, len(natural))
	for i := range natural {
		widths[i] = min(natural[i], screenWidth)
	}
	for tableWidth(widths) > screenWidth {
		if widest := widestToShorten(columns, widths); widest >= 0 {
			widths[widest]--
			continue
		}
		dropped := firstToDrop(columns, widths)
		if dropped < 0 {
			break
		}
		natural[dropped] = 0
		return fit(columns, natural, screenWidth) // the others may not need to be so short now
	}
	return widths
}

func tableWidth(widths []int) int {
	total := -len(columnGap)
	for _, width := range widths {
		if width > 0 {
			total += width + len(columnGap)
		}
	}
	return total
}

// widestToShorten returns the widest column that may still be shortened, or -1.
func widestToShorten(columns []Column, widths []int) int {
	widest := -1
	for i, column := range columns {
		mayShorten := column.MinWidth > 0 && widths[i] > column.MinWidth
		if mayShorten && (widest < 0 || widths[i] > widths[widest]) {
			widest = i
		}
	}
	return widest
}

// firstToDrop returns the column that is left out next, or -1.
func firstToDrop(columns []Column, widths []int) int {
	first := -1
	for i, column := range columns {
		mayDrop := column.DropOrder > 0 && widths[i] > 0
		if mayDrop && (first < 0 || column.DropOrder > columns[first].DropOrder) {
			first = i
		}
	}
	return first
}

// shorten cuts out the middle, since the names of pods and jobs differ at their ends.
func shorten(s string, width int) string {
	const ellipsis = ".."
	if uniseg.StringWidth(s) <= width {
		return s
	}
	toRemove := uniseg.StringWidth(s) + len(ellipsis) - width
	headRoom := (width - len(ellipsis)) * 3 / 5
	var head strings.Builder
	state := -1
	for toRemove > 0 && s != "" {
		var letter string
		var letterWidth int
		letter, s, letterWidth, state = uniseg.FirstGraphemeClusterInString(s, state)
		headRoom -= letterWidth
		if headRoom >= 0 {
			head.WriteString(letter)
		} else {
			toRemove -= letterWidth
		}
	}
	return head.String() + ellipsis + s
}
