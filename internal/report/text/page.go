package text

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/rivo/uniseg"
)

// Widths of a screen, in columns.
const (
	// PipeWidth is used where there is no terminal.
	PipeWidth = 100
	// MinWidth is used on a terminal that is narrower still.
	MinWidth = 50
	// Unlimited never shortens a name, drops a column or wraps a line.
	Unlimited = math.MaxInt32
)

// A Screen is where the text goes. Its zero value is a pipe: PipeWidth, any length, no colour.
type Screen struct {
	Columns, Rows int
	Colour        bool
}

// A Colour is the parameter of a terminal's escape sequence.
type Colour string

// The colours.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Faint  Colour = "2"
	Red    Colour = "1;31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// A Cell is a text in one colour.
type Cell struct {
	Text   string
	Colour Colour
}

// A Page gathers lines for a screen. It passes every text through Safe.
type Page struct {
	screen Screen
	lines  []string
}

// NewPage returns an empty page.
func NewPage(screen Screen) *Page {
	screen.Columns = max(cmp.Or(screen.Columns, PipeWidth), MinWidth)
	return &Page{screen: screen}
}

// Lines returns the page. If it is longer than the screen, the last line says how much is cut.
func (p *Page) Lines() []string {
	rows := p.screen.Rows
	if rows <= 1 || len(p.lines) <= rows {
		return p.lines
	}
	shown := rows - 1
	notice := Cell{fmt.Sprintf("(%d more lines)", len(p.lines)-shown), Faint}
	return append(p.lines[:shown:shown], p.paint(notice))
}

// String returns the lines, each with its newline.
func (p *Page) String() string {
	var page strings.Builder
	for _, line := range p.Lines() {
		page.WriteString(line + "\n")
	}
	return page.String()
}

// Len returns the number of lines that were added.
func (p *Page) Len() int { return len(p.lines) }

// Blank adds an empty line.
func (p *Page) Blank() { p.lines = append(p.lines, "") }

// Paragraph adds a lead, which may be empty or start with spaces, and the words after it. Lines
// break between words, but not within a `command` that fits on one. All but the first are indented.
func (p *Page) Paragraph(lead Cell, words string) { p.wrap(lead, words, "    ") }

// Field is like Paragraph, but its further lines start under the first word.
func (p *Page) Field(label, words string) {
	p.wrap(Cell{Text: label}, words, strings.Repeat(" ", uniseg.StringWidth(label)+1))
}

func (p *Page) wrap(lead Cell, words, indent string) {
	lead.Text = Safe(lead.Text)
	line := p.paint(lead)
	width := uniseg.StringWidth(lead.Text)
	for _, word := range splitWords(Safe(words), p.screen.Columns-len(indent)) {
		word = shorten(word, p.screen.Columns-len(indent))
		wordWidth := uniseg.StringWidth(word)
		switch {
		case line == "":
			line = word
			width = wordWidth
		case width+1+wordWidth <= p.screen.Columns:
			line += " " + word
			width += 1 + wordWidth
		default:
			p.lines = append(p.lines, line)
			line = indent + word
			width = len(indent) + wordWidth
		}
	}
	p.lines = append(p.lines, line)
}

// wordOrCommand matches a word, which may have a text in backquotes with spaces in it.
var wordOrCommand = regexp.MustCompile("(?:`[^`]*`|[^ ])+")

// splitWords keeps a command together if it has room, so that it can be copied.
func splitWords(s string, room int) (words []string) {
	for _, word := range wordOrCommand.FindAllString(s, -1) {
		if uniseg.StringWidth(word) <= room {
			words = append(words, word)
		} else {
			words = append(words, strings.Fields(word)...)
		}
	}
	return words
}

func (p *Page) paint(c Cell) string {
	if !p.screen.Colour || c.Colour == Plain || c.Text == "" {
		return c.Text
	}
	return "\x1b[" + string(c.Colour) + "m" + c.Text + "\x1b[0m"
}
