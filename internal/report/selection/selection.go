// Package selection parses the periods and name patterns by which commands select records and events.
package selection

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// DateLayout is how reports print a date.
const DateLayout = "2006-01-02 15:04:05 MST"

// A Period includes Since and excludes Until. A zero bound is open.
type Period struct{ Since, Until time.Time }

// ParsePeriod reads the values of --since, --until and --month. An empty one was not given.
func ParsePeriod(since, until, month string, now time.Time) (p Period, err error) {
	if month != "" {
		if since != "" || until != "" {
			return p, errors.New("--month sets both bounds; leave it out, or --since and --until")
		}
		p, err = ParseMonth(month, now)
		return p, FlagError("month", month, err)
	}
	if since != "" {
		p.Since, err = ParseDate(since, now)
		if err != nil {
			return p, FlagError("since", since, err)
		}
	}
	if until == "" {
		return p, nil
	}
	p.Until, err = ParseDate(until, now)
	_, isTimeOfDay := parseTimeOfDay(until)
	if err == nil && isTimeOfDay && !p.Until.After(p.Since) { // as with 09:00 until 17:00, at noon
		p.Until, err = ParseDate(dayName(p.Until, 1)+" "+until, now)
	}
	if err == nil && !p.Until.After(p.Since) {
		return p, fmt.Errorf("--until (%s) is not after --since (%s); a date without a time is the start of that day",
			p.Until.Format(DateLayout), p.Since.Format(DateLayout))
	}
	return p, FlagError("until", until, err)
}

// FlagError adds the flag and its value to an error, if there is one.
func FlagError(flag, value string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("--%s=%.60q: %w", flag, value, err)
}

// Contains reports whether a moment is in the period.
func (p Period) Contains(t time.Time) bool {
	return !t.Before(p.Since) && (p.Until.IsZero() || t.Before(p.Until))
}

// Clip returns the part of a time span that is in the period, in milliseconds since 1970. There
// is none unless from is before until. A span without a length counts as one millisecond.
func (p Period) Clip(start, end int64) (from, until int64) {
	from = max(start, p.Since.UnixMilli())
	until = max(end, start+1)
	if !p.Until.IsZero() {
		until = min(until, p.Until.UnixMilli())
	}
	return from, until
}

// Phrase names the bounds that are set, each after a space, as in " from 2026-11-01 08:00:00 UTC".
func (p Period) Phrase() (words string) {
	if !p.Since.IsZero() {
		words += " from " + p.Since.Format(DateLayout)
	}
	if !p.Until.IsZero() {
		words += " until " + p.Until.Format(DateLayout)
	}
	return words
}

// Patterns are the values of a repeatable filter. Without any, every name passes.
type Patterns []string

// Match reports whether a name passes the filter.
func (p Patterns) Match(name string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(pattern string) bool { return Match(pattern, name) })
}

// Match reports whether a name fits a pattern, in which * stands for any text. An empty name fits
// none. Unlike in path.Match, no other character is special: names of units contain backslashes.
func Match(pattern, name string) bool {
	prefix, pattern, hasWildcard := strings.Cut(pattern, "*")
	rest, ok := strings.CutPrefix(name, prefix)
	if !ok || name == "" {
		return false
	}
	if !hasWildcard {
		return rest == ""
	}
	for {
		part, after, more := strings.Cut(pattern, "*")
		if !more {
			return strings.HasSuffix(rest, part)
		}
		_, rest, ok = strings.Cut(rest, part)
		if !ok {
			return false
		}
		pattern = after
	}
}
