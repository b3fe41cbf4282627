// Package page writes usage records and events as one self-contained HTML page: an overview of a
// host or a fleet, or the page of a job. All sums and prices come from the tables of package usage.
package page

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"

	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/report/usage"
)

//go:embed templates
var templates embed.FS

// A Report takes the records, and then makes a page of them.
type Report interface {
	archive.Sink
	// Page also draws on the events, and on what the reader had to skip.
	Page(found *archive.Result) (*Page, error)
}

// New returns the report of a job if the query names one, and otherwise the overview.
func New(q *usage.Query) Report {
	if q.IsSummary() {
		return newJobReport(q)
	}
	return newOverviewReport(q)
}

// A Page has either an overview or jobs. One id can stand for several jobs.
type Page struct {
	Title    string
	Overview *overview
	Jobs     []*job
	// Warnings say what the figures lack.
	Warnings []string
	// Written is the date of the page.
	Written string
}

// A header is the first screen: the answer in one sentence and a few large figures.
type header struct {
	Title, Subtitle string
	Sentence        string
	Figures         []figure
}

// A figure is one large number.
type figure struct {
	// Key names it for programs, and Exact is its value before rounding, if it is known.
	Key, Exact string

	Label, Value, Unit, Note string
}

func newPage(bill *usage.Bill, found *archive.Result) *Page {
	p := &Page{Written: bill.Now.Format(dateLayout + " MST")}
	p.Warnings = append(p.Warnings, found.Skipped...)
	p.Warnings = append(p.Warnings, bill.Incomplete()...)
	p.Warnings = append(p.Warnings, bill.UnusedPrices()...)
	if found.EventsErr != nil {
		p.Warnings = append(p.Warnings, fmt.Sprintf("faults may be missing, since some events could not be read: %v", found.EventsErr))
	}
	return p
}

// Write prints the page as HTML.
func (p *Page) Write(out io.Writer) error {
	functions := template.FuncMap{"position": func(ratio float64) string { return fmt.Sprintf("%.2f%%", 100*ratio) }}
	layout, err := template.New("page.html").Funcs(functions).ParseFS(templates, "templates/*")
	if err != nil {
		return err
	}
	var html strings.Builder
	if err := layout.Execute(&html, p); err != nil {
		return err
	}

	// The template escapes markup. This also escapes the characters that hide or reorder text.
	var safe bytes.Buffer
	for line := range strings.Lines(html.String()) {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			fmt.Fprintln(&safe, text.Safe(trimmed))
		}
	}
	_, err = safe.WriteTo(out)
	return err
}
