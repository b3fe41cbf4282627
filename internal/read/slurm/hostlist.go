package slurm

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var errTooMany = errors.New("its ranges name too many nodes or devices")

// expand spells out a list such as "gpu[01-03,07],login", in its order. It takes the names
// from a budget, so that no number of ranges can take long.
func expand(list string, budget *int) (names []string, err error) {
	for list != "" {
		var some []string
		if some, list, err = expandFirst(list, budget); err != nil {
			return nil, err
		}
		names = append(names, some...)
	}
	return names, nil
}

func expandFirst(list string, budget *int) (names []string, rest string, err error) {
	const longestName = 256
	names = []string{""}
	for list != "" && list[0] != ',' {
		parts := []string{list}
		if at := strings.IndexAny(list, ",["); at != 0 {
			if at > 0 {
				parts[0] = list[:at]
			}
			list = list[len(parts[0]):]
		} else {
			inside, after, closed := strings.Cut(list[1:], "]")
			if !closed {
				return nil, "", errors.New("a [ is not closed")
			}
			if parts, err = numbers(inside, *budget); err != nil {
				return nil, "", err
			}
			list = after
		}
		if *budget -= len(names) * len(parts); *budget < 0 {
			return nil, "", errTooMany
		}
		if len(names[0])+len(parts[0]) > longestName {
			return nil, "", fmt.Errorf("a name is longer than %d bytes", longestName)
		}
		longer := make([]string, 0, len(names)*len(parts))
		for _, name := range names {
			for _, part := range parts {
				longer = append(longer, name+part)
			}
		}
		names = longer
	}
	if names[0] == "" {
		names = nil
	}
	return names, strings.TrimPrefix(list, ","), nil
}

// numbers spells out "01-03,7". Leading zeros set the width.
func numbers(ranges string, limit int) (list []string, err error) {
	for item := range strings.SplitSeq(ranges, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, err1 := strconv.ParseUint(from, 10, 30)
		last, err2 := strconv.ParseUint(to, 10, 30)
		if err1 != nil || err2 != nil || last < first || len(from) > 16 {
			return nil, fmt.Errorf("%.20q is not a number or a range", item)
		}
		if len(list)+int(last-first) >= limit {
			return nil, errTooMany
		}
		for n := first; n <= last; n++ {
			digits := strconv.FormatUint(n, 10)
			list = append(list, strings.Repeat("0", max(len(from)-len(digits), 0))+digits)
		}
	}
	return list, nil
}
