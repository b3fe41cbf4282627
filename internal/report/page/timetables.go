package page

import (
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/usage"
)

// timeTables has a table for each of the steps, since only the last record settles which step the
// charts need. A table that is known not to be needed is nil.
type timeTables []*usage.Table

func newTimeTables(q *usage.Query, keys ...usage.Key) timeTables {
	tables := make(timeTables, len(steps))
	for i, s := range steps {
		tables[i] = usage.NewTable(q, append([]usage.Key{s.key}, keys...)...)
	}
	return tables
}

func (tables timeTables) add(r *model.Record) error {
	for _, table := range tables {
		if table == nil {
			continue
		}
		if err := table.Add(r); err != nil {
			return err
		}
	}
	return nil
}

// dropTooFine frees the tables of the steps that no longer fit a window.
func (tables timeTables) dropTooFine(w window) {
	for i := range tables {
		if w.length() > steps[i].longest {
			tables[i] = nil
		}
	}
}

func (tables timeTables) rows(axis *timeAxis) []*usage.Row { return tables[axis.stepIndex].Rows() }

// groupBy returns the rows of each name that they have for a key.
func groupBy(rows []*usage.Row, key usage.Key) map[string][]*usage.Row {
	groups := map[string][]*usage.Row{}
	for _, row := range rows {
		name := row.Name(key)
		groups[name] = append(groups[name], row)
	}
	return groups
}

// isEmpty reports whether no record went into the sums.
func isEmpty(s *usage.Sums) bool { return s.End == 0 }
