package records

import (
	"slices"
	"sort"
)

// numbers is a set, kept as sorted runs. A stream numbers its records without a gap, so a
// million of them take no more room than one.
type numbers []run

type run struct{ first, last uint64 }

// find returns the position of the first run that does not end before n.
func (s *numbers) find(n uint64) int {
	return sort.Search(len(*s), func(i int) bool { return (*s)[i].last >= n })
}

func (s *numbers) has(n uint64) bool {
	i := s.find(n)
	return i < len(*s) && (*s)[i].first <= n
}

// add reports whether n was new.
func (s *numbers) add(n uint64) bool {
	runs, i := *s, s.find(n)
	if i < len(runs) && runs[i].first <= n {
		return false
	}
	joinsBefore, joinsAfter := i > 0 && runs[i-1].last+1 == n, i < len(runs) && runs[i].first == n+1
	switch {
	case joinsBefore && joinsAfter:
		runs[i-1].last = runs[i].last
		*s = slices.Delete(runs, i, i+1)
	case joinsBefore:
		runs[i-1].last = n
	case joinsAfter:
		runs[i].first = n
	default:
		*s = slices.Insert(runs, i, run{n, n})
	}
	return true
}
