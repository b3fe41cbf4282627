package usage

import (
	"bufio"
	"fmt"
	"io"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

// The output formats.
const (
	Text = "text"
	CSV  = "csv"
	JSON = "json"
)

// A Bill is the answer to a query: its table, and what the records lack.
type Bill struct {
	*Table
	// Events let a summary say more. They may be those of any host and time.
	Events []history.Line

	coverage coverage
	// devices has the types that are in the period. It is true for one with selected, billed time.
	devices map[deviceType]bool
}

// NewBill returns a bill without records.
func NewBill(q *Query) *Bill {
	return &Bill{Table: NewTable(q, q.keys...), coverage: coverage{}, devices: map[deviceType]bool{}}
}

// Reset forgets all records.
func (b *Bill) Reset() { *b = *NewBill(b.Query) }

// Add takes any record, selected or not. Each must come only once.
func (b *Bill) Add(r *model.Record) error {
	if b.Hosts.Match(r.Device.Host) {
		b.coverage.add(r, b.Period)
	}
	b.noteDevice(r)
	return b.Table.Add(r)
}

// Print writes the bill in a format. It is an error if a filter for a workload has matched nothing.
func (b *Bill) Print(to io.Writer, format string, screen text.Screen) error {
	rows := b.Rows()
	if len(rows) == 0 && b.Workload != "" {
		return fmt.Errorf("there is no record of the workload %.80q%s; usage without --workload lists them", b.Workload, b.Phrase())
	}
	b.SortBy(b.sort, rows)
	shown := rows
	if b.top > 0 {
		shown = rows[:min(b.top, len(rows))]
	}

	w := bufio.NewWriter(to)
	switch {
	case format == CSV:
		b.printCSV(w, shown)
	case format == JSON:
		b.printJSON(w, shown)
	case len(rows) == 0:
		fmt.Fprintf(w, "There are no records%s%s.\n", b.filterPhrase(), b.Phrase())
	case b.summary:
		b.printSummaries(w, screen)
	default:
		b.printText(w, shown, rows[len(shown):])
	}
	return w.Flush() // it has the first error of any write
}

func (b *Bill) filterPhrase() string {
	if b.SelectsWorkloads() || len(b.Hosts) > 0 {
		return " that match the filters"
	}
	return ""
}
