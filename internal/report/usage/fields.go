package usage

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/internal/model"
)

const costKey = "cost"

// A field is a column of the CSV, and a key of the JSON. It is a name or a number.
type field struct {
	key string
	// number is nil for a name, which is at position in a row's names.
	number   func(*Sums) (value float64, known bool)
	position int
}

// fields returns them in order. The first release ended with the Xids and the cost, so the keys
// that were not asked for come after those.
func (t *Table) fields() (fields []field) {
	addNames := func(from, to int) {
		for i := from; i < to; i++ {
			fields = append(fields, field{key: string(t.keys[i]), position: i})
		}
	}
	addNumbers := func(from, to model.Column) {
		for c := from; c < to; c++ {
			if model.Columns[c].RecordOnly {
				continue
			}
			number := func(s *Sums) (float64, bool) {
				value, known := s.Figure(c)
				return value, known && t.measures(c)
			}
			fields = append(fields, field{key: model.Columns[c].Key, number: number})
		}
	}

	addNames(0, t.asked)
	addNumbers(0, model.Xids+1)
	if t.Priced {
		fields = append(fields, field{key: costKey, number: t.Cost})
	}
	addNames(t.asked, len(t.keys))
	addNumbers(model.Xids+1, model.NumColumns)
	return fields
}

// measures reports whether a column was measured. Without the kernel log, the records have 0 Xids, which means unknown.
func (t *Table) measures(c model.Column) bool { return c != model.Xids || !t.XidsUnknown }

// SortBy orders rows by a key of the JSON form: the largest first, and the unknown last. It
// reports whether the table has that key.
func (t *Table) SortBy(key string, rows []*Row) bool {
	fields := t.fields()
	at := slices.IndexFunc(fields, func(f field) bool { return f.key == key })
	if at < 0 {
		return false
	}
	f := fields[at]
	if f.number == nil {
		slices.SortStableFunc(rows, func(a, b *Row) int { return t.compareAt(f.position, b, a) })
		return true
	}

	type ranked struct {
		row      *Row
		value    float64
		position int
	}
	ranking := make([]ranked, len(rows))
	for i, row := range rows {
		value, known := f.number(&row.Sums)
		if !known {
			value = -1
		}
		ranking[i] = ranked{row, value, i}
	}
	slices.SortFunc(ranking, func(a, b ranked) int { return cmp.Or(cmp.Compare(b.value, a.value), a.position-b.position) })
	for i := range ranking {
		rows[i] = ranking[i].row
	}
	return true
}
