// Package usage selects usage records, adds them up and prices them. It prints the sums as a
// table, as CSV or JSON, or as a job's summary, and says what a bill lacks. It reads no file.
//
// A Bill does all of that for one Query. A caller that needs the same records grouped in several
// ways also gives them to further Tables of the same Query.
package usage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/selection"
)

// Flags are the command's flags as they were typed. An empty one was not given.
type Flags struct {
	Since, Until, Month string
	Filter
	By, Sort string
	Top      int

	PriceKWh      string
	PricesGPUHour []string

	// Summary asks for the summary of every workload, which is otherwise given for a named one.
	Summary bool
}

// A Filter selects records by their names. What is empty lets all pass.
type Filter struct {
	Users, Accounts, Namespaces, Hosts selection.Patterns
	// Workload is a pattern for the name, after an optional namespace, kind or cluster and a slash.
	Workload string
}

// A Query says which records to add up, into which rows, and at which prices.
type Query struct {
	selection.Period
	Filter
	Prices
	// Now is when the query was made, in the time zone of its hours, days and months.
	Now time.Time

	keys []Key
	// summary is set for each workload's rows by device.
	summary bool
	// sort is the JSON key by which the rows are ordered, if any, and top the number that are shown, or 0.
	sort string
	top  int
}

// NewQuery checks the flags. Dates are in the time zone of now.
func NewQuery(f Flags, now time.Time) (q *Query, err error) {
	q = &Query{Filter: f.Filter, Now: now, keys: workloadKeys}
	q.Workload = strings.TrimSpace(q.Workload)
	q.Period, err = selection.ParsePeriod(f.Since, f.Until, f.Month, now)
	if err != nil {
		return nil, err
	}
	q.Prices, err = ParsePrices(f.PriceKWh, f.PricesGPUHour)
	if err != nil {
		return nil, err
	}

	switch {
	case f.By != "":
		q.keys, err = parseBy(f.By)
		if err != nil {
			return nil, selection.FlagError("by", f.By, err)
		}
	case f.Summary || (q.Workload != "" && !strings.Contains(q.Workload, "*")):
		q.keys = summaryKeys
		q.summary = true
	}
	return q, q.setOrder(f.Sort, f.Top)
}

func (q *Query) setOrder(sort string, top int) error {
	if sort == "" && top == 0 {
		return nil
	}
	q.sort = cmp.Or(strings.ToLower(sort), model.Columns[model.BilledSeconds].Key)
	q.top = top
	var valid []string
	for _, f := range NewTable(q, q.keys...).fields() {
		valid = append(valid, f.key)
	}
	switch {
	case q.summary:
		return errors.New("--sort and --top order rows, and --workload gives a summary; add --by=gpu")
	case slices.Contains(valid, q.sort):
		return nil
	case q.sort == costKey:
		return errors.New("--sort=cost needs --price.kwh or --price.gpu-hour")
	default:
		return selection.FlagError("sort", sort, fmt.Errorf("unknown column; valid: %s", strings.Join(valid, ", ")))
	}
}

// By returns the same selection and prices, for rows with other keys.
func (q Query) By(keys ...Key) *Query {
	q.keys = keys
	q.summary = false
	return &q
}

// IsSummary reports whether the query is for a summary, which also draws on events.
func (q *Query) IsSummary() bool { return q.summary }

func (q *Query) time(ms int64) time.Time { return time.UnixMilli(ms).In(q.Now.Location()) }

func (q *Query) date(ms int64) string { return q.time(ms).Format(selection.DateLayout) }

// Match reports whether a record passes the filter.
func (f *Filter) Match(r *model.Record) bool {
	return f.Hosts.Match(r.Device.Host) && f.Users.Match(r.User) && f.Accounts.Match(r.Account) &&
		f.Namespaces.Match(r.Namespace) && f.matchWorkload(&r.Workload)
}

func (f *Filter) matchWorkload(w *model.Workload) bool {
	if f.Workload == "" || selection.Match(f.Workload, w.Name) {
		return true
	}
	scope, name, _ := strings.Cut(f.Workload, "/")
	inScope := selection.Match(scope, w.Namespace) || selection.Match(scope, w.Kind) || selection.Match(scope, w.Cluster)
	return inScope && selection.Match(name, w.Name)
}

// SelectsWorkloads reports whether the filter may pass only some of the records of a GPU.
func (f *Filter) SelectsWorkloads() bool {
	return f.Workload != "" || len(f.Users) > 0 || len(f.Accounts) > 0 || len(f.Namespaces) > 0
}
