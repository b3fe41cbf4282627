// Package usage adds up usage records, and prints them as a table or as one job's summary.
package usage

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
)

// MaxRows bounds the memory of a report.
const MaxRows = 5_000_000

// A column is one of the names that a row can have.
type column uint8

const (
	kind column = iota
	namespace
	workload
	user
	account
	host
	minor
	gpu
	instance
	cardModel
	day
	columnCount
)

func (c column) String() string {
	return [...]string{"workload_kind", "namespace", "workload", "user", "account", "host", "minor", "gpu", "gpu_instance", "model", "day"}[c]
}

// A row has the sums of the records with the same names.
type row struct {
	names []string
	sums
}

type sums struct {
	// start and end are in milliseconds since 1970.
	start, end int64
	model.Amounts
}

// A Table collects the rows of a query.
type Table struct {
	*Query
	rows map[string]*row
	key  []byte

	// The local day of the last record, which the next is likely to share.
	dayName          string
	dayStart, dayEnd int64
}

// NewTable returns a table without rows.
func NewTable(q *Query) *Table { return &Table{Query: q, rows: map[string]*row{}} }

// Add adds the part of a record that is within the period, day by day if the rows are days.
func (t *Table) Add(r *model.Record) error {
	if !t.matches(r) {
		return nil
	}
	// A record without a length is the millisecond at its start.
	end := max(r.End, r.Start+1)
	from, until := max(r.Start, t.Since.UnixMilli()), end
	if !t.Until.IsZero() {
		until = min(until, t.Until.UnixMilli())
	}
	for byDay := slices.Contains(t.columns, day); from < until; {
		to := until
		if byDay {
			t.findDay(from)
			to = min(to, t.dayEnd)
		}
		row, err := t.row(r)
		if err != nil {
			return err
		}
		part := sums{start: from, end: to, Amounts: r.Part(float64(to-from) / float64(end-r.Start))}
		if to == end {
			part.KeepCounts(&r.Amounts)
		}
		part.BillAsBefore()
		row.add(&part)
		from = to
	}
	return nil
}

// matches takes a workload's name alone, or after its namespace or kind and a slash.
func (t *Table) matches(r *model.Record) bool {
	if t.workload == "" || t.workload == r.Name {
		return true
	}
	prefix, name, ok := strings.Cut(t.workload, "/")
	return ok && name == r.Name && (prefix == r.Namespace || prefix == r.Kind)
}

func (t *Table) findDay(date int64) {
	if date < t.dayStart || date >= t.dayEnd {
		at := time.UnixMilli(date).In(t.zone)
		y, m, d := at.Date()
		t.dayName = at.Format(time.DateOnly)
		t.dayStart, t.dayEnd = midnight(y, m, d, t.zone).UnixMilli(), max(midnight(y, m, d+1, t.zone).UnixMilli(), date+1)
	}
}

func (t *Table) row(r *model.Record) (*row, error) {
	d := &r.Device
	all := [columnCount]string{r.Kind, r.Namespace, r.Name, r.User, r.Account, d.Host, d.Minor, d.GPU, d.Instance, d.Model, t.dayName}
	t.key = t.key[:0]
	for _, c := range t.columns {
		t.key = append(append(t.key, byte(len(all[c])), byte(len(all[c])>>8)), all[c]...)
	}
	if found := t.rows[string(t.key)]; found != nil {
		return found, nil
	}
	if len(t.rows) >= MaxRows {
		return nil, fmt.Errorf("more than the limit of %d rows; ask for a shorter period, or fewer keys in --by", MaxRows)
	}
	fresh := &row{names: make([]string, len(t.columns))}
	for i, c := range t.columns {
		fresh.names[i] = all[c]
	}
	t.rows[string(t.key)] = fresh
	return fresh, nil
}

func (s *sums) add(more *sums) {
	if s.end == 0 {
		s.start = more.start
		s.end = more.end
	}
	s.start = min(s.start, more.start)
	s.end = max(s.end, more.end)
	s.Add(&more.Amounts)
}

func (q *Query) cost(s *sums) float64 {
	return s.KWh()*q.priceKWh + s.Get(model.BilledSeconds)/3600*q.priceGPUHour
}

// knowsCost is false where only energy has a price, and the GPU has no counter.
func (q *Query) knowsCost(s *sums) bool { return s.Known(model.EnergyJoules) || q.priceGPUHour > 0 }

// sorted returns the rows in the order of their names, with job 99 before job 100.
func (t *Table) sorted() []*row {
	isNumber := func(s string) bool {
		return s != "" && !strings.ContainsFunc(s, func(c rune) bool { return c < '0' || c > '9' })
	}
	digits := func(s string) int {
		if isNumber(s) {
			return len(s)
		}
		return math.MaxInt
	}
	return slices.SortedFunc(maps.Values(t.rows), func(a, b *row) int {
		return slices.CompareFunc(a.names, b.names, func(a, b string) int {
			if a == b {
				return 0
			}
			return cmp.Or(cmp.Compare(digits(a), digits(b)), strings.Compare(a, b))
		})
	})
}

func total(rows []*row) *sums {
	var all sums
	for _, r := range rows {
		all.add(&r.sums)
	}
	return &all
}
