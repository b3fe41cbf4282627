package usage

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/model"
)

// Limits of a table. Together they keep it under 500 MiB.
const (
	MaxRows      = 1_000_000
	MaxNameBytes = 64 << 20
)

// A Row has the sums of the records with the same names.
type Row struct {
	table *Table
	// names has one for each of the table's keys.
	names []string
	Sums
}

// Name is empty if the records have none, or if the table lacks the key.
func (r *Row) Name(key Key) string {
	if at := slices.Index(r.table.keys, key); at >= 0 {
		return r.names[at]
	}
	return ""
}

// A Table adds up the records that a query selects, into one row for each combination of names.
type Table struct {
	*Query
	// XidsUnknown is set if the records were made without the kernel log.
	XidsUnknown bool

	// keys has those that were asked for, then any others that tell rows apart, then the details.
	keys               []Key
	asked, identifying int
	// labels has each key's label, or nil for a time. slots has each time's slot of the latest record.
	labels []func(*model.Record) *string
	slots  []timeSlot
	// wholeCards is set if a row has all records of its GPUs in its time.
	wholeCards bool

	rows      map[string]*Row
	nameBytes int
	// names, id and lastPart are buffers.
	lastPart Sums
	names    []string
	id       []byte
}

// NewTable returns a table without rows. One of workloads also keeps clusters apart, since their job ids repeat.
func NewTable(q *Query, keys ...Key) *Table {
	t := &Table{Query: q, keys: slices.Clone(keys), asked: len(keys), rows: map[string]*Row{}}
	if slices.Contains(keys, Workload) && !slices.Contains(keys, Cluster) {
		t.keys = append(t.keys, Cluster)
	}
	t.identifying = len(t.keys)
	for _, detail := range detailsOf(keys) {
		if !slices.Contains(t.keys, detail) {
			t.keys = append(t.keys, detail)
		}
	}

	t.labels = make([]func(*model.Record) *string, len(t.keys))
	for _, label := range model.Labels {
		if at := slices.Index(t.keys, Key(label.Key)); at >= 0 {
			t.labels[at] = label.In
		}
	}
	t.slots = make([]timeSlot, len(t.keys))
	t.names = make([]string, len(t.keys))
	t.wholeCards = !q.SelectsWorkloads() && !slices.ContainsFunc(keys, Key.namesWorkloads)
	return t
}

// Reset forgets all records.
func (t *Table) Reset() {
	clear(t.rows)
	t.nameBytes = 0
}

// Add adds the part of a record that is in the period. It is divided by time among hours, days or months.
func (t *Table) Add(r *model.Record) error {
	if !t.Match(r) {
		return nil
	}
	from, until := t.Clip(r.Start, r.End)
	for from < until {
		to := min(until, t.findNames(r, from))
		row, err := t.row()
		if err != nil {
			return err
		}
		row.learn(t.names, to)
		row.Merge(t.part(r, from, to))
		from = to
	}
	return nil
}

// findNames sets the names of a record at a moment, and returns until when they hold.
func (t *Table) findNames(r *model.Record, at int64) (until int64) {
	until = math.MaxInt64
	for i, key := range t.keys {
		if !key.isTime() {
			t.names[i] = *t.labels[i](r)
			continue
		}
		if at < t.slots[i].start || at >= t.slots[i].end {
			t.slots[i] = key.slotAt(t.time(at))
		}
		t.names[i] = t.slots[i].name
		until = min(until, t.slots[i].end)
	}
	return until
}

// row returns the row of t.names, which is new if need be.
func (t *Table) row() (*Row, error) {
	row := t.rows[string(t.idOf(t.names))]
	if row == nil {
		t.nameBytes += len(t.id)
		if len(t.rows) >= MaxRows || t.nameBytes > MaxNameBytes {
			return nil, fmt.Errorf("more than the limit of %d rows, or of %d MiB of their names; ask for a shorter period, fewer hosts, or fewer keys in --by",
				MaxRows, MaxNameBytes>>20)
		}
		row = &Row{table: t, names: slices.Clone(t.names)}
		t.rows[string(t.id)] = row
	}
	return row, nil
}

// idOf returns a row's key in the map, which is valid until the next call.
func (t *Table) idOf(names []string) []byte {
	t.id = t.id[:0]
	for _, name := range names[:t.identifying] {
		t.id = append(binary.AppendUvarint(t.id, uint64(len(name))), name...)
	}
	return t.id
}

// learn fills in the row's details. Later ones replace earlier ones, since a card may have moved.
func (r *Row) learn(names []string, end int64) {
	for i := r.table.identifying; i < len(names); i++ {
		if end > r.End {
			r.names[i] = cmp.Or(names[i], r.names[i])
		} else {
			r.names[i] = cmp.Or(r.names[i], names[i])
		}
	}
}

// absorb adds another row of the same table to this one.
func (r *Row) absorb(other *Row) {
	r.learn(other.names, other.End)
	r.Merge(&other.Sums)
}

// part returns the sums of a record between two moments. They are valid until the next call.
func (t *Table) part(r *model.Record, from, to int64) *Sums {
	end := max(r.End, r.Start+1)
	part := &t.lastPart
	*part = Sums{Start: from, End: to, Amounts: r.Part(float64(to-from) / float64(end-r.Start)), wholeCards: t.wholeCards}
	if to == end {
		part.KeepCounts(&r.Amounts)
	}
	if r.Known(model.BusySeconds) {
		part.measuredCapacity = part.Get(model.CapacitySeconds)
	}
	part.Derive()
	if isOlder(r) {
		part.BillAsBefore()
		part.olderBusy = part.Get(model.Utilization)
		part.olderSampled = part.Get(model.SampledSeconds)
	}
	if billed := part.Get(model.BilledSeconds); billed > 0 {
		price, err := t.perGPUHour(typeOf(&r.Device))
		part.timeCost = billed / 3600 * price
		part.unpriced = err != nil
	}
	return part
}

// isOlder reports whether a record is from a release without billed time and capacity.
func isOlder(r *model.Record) bool {
	return !r.Known(model.BilledSeconds) && !r.Known(model.CapacitySeconds)
}

// Rows returns all rows in the order of their names, with job 99 before job 100.
func (t *Table) Rows() []*Row {
	t.fillInClusters()
	return slices.SortedFunc(maps.Values(t.rows), func(a, b *Row) int {
		for i := range t.identifying {
			if order := t.compareAt(i, a, b); order != 0 {
				return order
			}
		}
		return 0
	})
}

// compareAt compares two rows by the key at a position.
func (t *Table) compareAt(i int, a, b *Row) int {
	switch {
	case a.names[i] == b.names[i]:
		return 0
	case t.keys[i].isTime():
		return cmp.Compare(a.Start, b.Start)
	default:
		return CompareNames(a.names[i], b.names[i])
	}
}

// CompareNames puts numbers in their order, before all other names.
func CompareNames(a, b string) int {
	digits := func(name string) int {
		if name == "" || strings.ContainsFunc(name, func(c rune) bool { return c < '0' || c > '9' }) {
			return math.MaxInt
		}
		return len(name)
	}
	return cmp.Or(cmp.Compare(digits(a), digits(b)), strings.Compare(a, b))
}

// fillInClusters gives a job's rows without a cluster the only one that its other rows name.
// Otherwise a job would fall into two if it ran during an upgrade, or on a host without the hooks.
func (t *Table) fillInClusters() {
	at := slices.Index(t.keys, Cluster)
	if at < t.asked {
		return
	}
	type jobID struct{ kind, name string }
	jobOf := func(r *Row) jobID { return jobID{r.Name(Kind), r.Name(Workload)} }
	var withoutCluster []*Row
	for _, row := range t.rows {
		if row.names[at] == "" && model.IsJob(row.Name(Kind)) {
			withoutCluster = append(withoutCluster, row)
		}
	}
	if withoutCluster == nil {
		return
	}

	clusters := map[jobID][]string{}
	for _, row := range t.rows {
		if cluster := row.names[at]; cluster != "" && !slices.Contains(clusters[jobOf(row)], cluster) {
			clusters[jobOf(row)] = append(clusters[jobOf(row)], cluster)
		}
	}
	for _, row := range withoutCluster {
		candidates := clusters[jobOf(row)]
		if len(candidates) != 1 {
			continue
		}
		delete(t.rows, string(t.idOf(row.names)))
		row.names[at] = candidates[0]
		if twin := t.rows[string(t.idOf(row.names))]; twin != nil {
			row.absorb(twin)
		}
		t.rows[string(t.id)] = row
	}
}

// Total adds up rows.
func Total(rows []*Row) *Sums {
	var total Sums
	for _, row := range rows {
		total.Merge(&row.Sums)
	}
	return &total
}
