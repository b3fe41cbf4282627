package status

import (
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"gpu-textfile-collector/internal/report/text"
)

// A colour is the parameter of a terminal's escape sequence.
type colour string

const (
	plain  colour = ""
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "1;31"
	green  colour = "32"
	yellow colour = "33"
)

const gap = "  "

type cell struct {
	text   string
	colour colour
}

type column struct {
	title string
	right bool
	// least is the width to which its names may be cut. At 0 they never are.
	least int
	// spare columns go, the highest first, where cutting names is not enough.
	spare int
}

// A page gathers lines for a screen. Every text passes through it, and is made harmless here.
type page struct {
	Screen
	lines []string
}

func (p *page) paint(s string, c colour) string {
	if !p.Colour || c == plain || s == "" {
		return s
	}
	return "\x1b[" + string(c) + "m" + s + "\x1b[0m"
}

// table adds aligned rows under their titles. A column that is empty throughout is left out.
func (p *page) table(columns []column, rows [][]cell) {
	widths, titles := make([]int, len(columns)), make([]cell, len(columns))
	for i, c := range columns {
		titles[i] = cell{c.title, bold}
		for _, row := range rows {
			if row[i].text = text.Safe(row[i].text); row[i].text != "" {
				widths[i] = max(widths[i], len(c.title), uniseg.StringWidth(row[i].text))
			}
		}
	}
	widths = fit(columns, widths, p.Columns)
	for _, row := range append([][]cell{titles}, rows...) {
		var parts []string
		for i, c := range row {
			if widths[i] == 0 {
				continue
			}
			s := shorten(c.text, widths[i])
			pad := strings.Repeat(" ", widths[i]-uniseg.StringWidth(s))
			if s = p.paint(s, c.colour); columns[i].right {
				parts = append(parts, pad+s)
			} else {
				parts = append(parts, s+pad)
			}
		}
		p.lines = append(p.lines, strings.TrimRight(strings.Join(parts, gap), " "))
	}
}

// fit returns the widths that fill no more than the room. It narrows the widest names first.
func fit(columns []column, natural []int, room int) []int {
	widths, over := slices.Clone(natural), -len(gap)-room
	for i := range widths {
		if widths[i] = min(widths[i], room); widths[i] > 0 {
			over += widths[i] + len(gap)
		}
	}
	for ; over > 0; over-- {
		widest, spare := -1, -1
		for i, c := range columns {
			if c.least > 0 && widths[i] > c.least && (widest < 0 || widths[i] > widths[widest]) {
				widest = i
			}
			if c.spare > 0 && widths[i] > 0 && (spare < 0 || c.spare > columns[spare].spare) {
				spare = i
			}
		}
		switch {
		case widest >= 0:
			widths[widest]--
		case spare >= 0:
			natural[spare] = 0
			return fit(columns, natural, room)
		default:
			return widths
		}
	}
	return widths
}

// shorten cuts out the middle, since the names of pods and jobs differ at their ends.
func shorten(s string, width int) string {
	const cut = ".."
	excess := uniseg.StringWidth(s) - width
	if excess <= 0 {
		return s
	}
	var head strings.Builder
	headRoom, state := (width-len(cut))*3/5, -1
	for excess += len(cut); excess > 0 && s != ""; {
		var letter string
		var w int
		letter, s, w, state = uniseg.FirstGraphemeClusterInString(s, state)
		if headRoom -= w; headRoom >= 0 {
			head.WriteString(letter)
		} else {
			excess -= w
		}
	}
	return head.String() + cut + s
}

// paragraph adds a lead and the words after it, wrapped to the screen.
func (p *page) paragraph(lead cell, words string) {
	const indent = "    "
	line, width := p.paint(lead.text, lead.colour), len(lead.text)
	for word := range strings.FieldsSeq(text.Safe(words)) {
		word = shorten(word, p.Columns-len(indent))
		w := uniseg.StringWidth(word)
		if width+1+w > p.Columns {
			p.lines = append(p.lines, line)
			line, width = indent+word, len(indent)+w
		} else {
			line, width = line+" "+word, width+1+w
		}
	}
	p.lines = append(p.lines, line)
}
