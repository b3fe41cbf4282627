package slurm

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

const maxNameLength = 256

var errTooMany = errors.New("its ranges name too many nodes or devices")

// An expander expands Slurm's host lists. All its calls together make at most maxNames names,
// so that no input can take long.
type expander struct{ made int }

// expand returns the names in a list such as "gpu[01-03,07],login", in their order.
func (e *expander) expand(list string) (names []string, err error) {
	for list != "" {
		var first []string
		first, list, err = e.expandFirst(list)
		if err != nil {
			return nil, err
		}
		names = append(names, first...)
	}
	return names, nil
}

// expandFirst expands a list up to its first comma outside of brackets.
func (e *expander) expandFirst(list string) (names []string, rest string, err error) {
	names = []string{""}
	for list != "" && list[0] != ',' {
		var suffixes []string
		suffixes, list, err = e.cutSegment(list)
		if err != nil {
			return nil, "", err
		}
		e.made += len(names) * len(suffixes)
		if e.made > maxNames {
			return nil, "", errTooMany
		}
		if len(names[0])+len(suffixes[0]) > maxNameLength {
			return nil, "", fmt.Errorf("a name is longer than %d bytes", maxNameLength)
		}
		longer := make([]string, 0, len(names)*len(suffixes))
		for _, name := range names {
			for _, suffix := range suffixes {
				longer = append(longer, name+suffix)
			}
		}
		names = longer
	}
	if names[0] == "" {
		names = nil
	}
	return names, strings.TrimPrefix(list, ","), nil
}

// cutSegment splits off plain text, or ranges in brackets, and returns what that stands for.
func (e *expander) cutSegment(list string) (alternatives []string, rest string, err error) {
	end := strings.IndexAny(list, ",[")
	if end < 0 {
		return []string{list}, "", nil
	}
	if end > 0 {
		return []string{list[:end]}, list[end:], nil
	}
	ranges, rest, closed := strings.Cut(list[1:], "]")
	if !closed {
		return nil, "", errors.New("a [ is not closed")
	}
	alternatives, err = expandRanges(ranges, maxNames-e.made)
	return alternatives, rest, err
}

// expandRanges returns the numbers in "01-03,7". Leading zeros set the width.
func expandRanges(ranges string, limit int) (numbers []string, err error) {
	for item := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 30)
		last, lastErr := strconv.ParseUint(to, 10, 30)
		if firstErr != nil || lastErr != nil || last < first || len(from) > 16 {
			return nil, fmt.Errorf("%.20q is not a number or a range", item)
		}
		if len(numbers)+int(last-first) >= limit {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			numbers = append(numbers, fmt.Sprintf("%0*d", len(from), n))
		}
	}
	return numbers, nil
}
