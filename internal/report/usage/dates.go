package usage

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// ParseDate reads a moment as people type it, in the time zone of now.
func ParseDate(typed string, now time.Time) (time.Time, error) {
	text := strings.ToUpper(strings.Join(strings.Fields(typed), " "))
	zone := now.Location()
	switch y, m, d := now.Date(); text {
	case "NOW":
		return now, nil
	case "TODAY":
		return midnight(y, m, d, zone), nil
	case "YESTERDAY":
		return midnight(y, m, d-1, zone), nil
	}
	if digits, ok := strings.CutPrefix(text, "@"); ok {
		if seconds, err := strconv.ParseUint(digits, 10, 33); err == nil {
			return time.Unix(int64(seconds), 0).In(zone), nil
		}
	}
	if age, ok := parseAge(text); ok {
		if number, capital := strings.CutSuffix(strings.TrimSpace(typed), "M"); capital && strings.Trim(number, "-0123456789 ") == "" {
			return time.Time{}, errors.New("a capital M may be months or minutes; write 90d or 3min, or use --month")
		}
		return now.Add(-age), nil
	}

	cause := errors.New(`not a date; write 2026-11-01, "2026-11-01 08:00", yesterday, or 7d for a week ago`)
	for _, day := range []string{"2006-1-2", "2006/1/2", "2.1.2006", "20060102", "2006-1"} {
		for _, clock := range []string{"", " 15:04", "T15:04", " 15:04:05", "T15:04:05"} {
			for _, offset := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", " UTC"} {
				t, err := time.Parse(day+clock+offset, text)
				switch wrong, _ := errors.AsType[*time.ParseError](err); {
				case err == nil && offset != "":
					return t.In(zone), nil
				case err == nil && clock == "":
					return midnight(t.Year(), t.Month(), t.Day(), zone), nil
				case err == nil:
					return local(t, zone)
				case strings.HasSuffix(wrong.Message, "out of range") && day != "20060102":
					cause = errors.New("no such date" + wrong.Message)
				}
			}
		}
	}
	if parts := strings.Split(text, "/"); len(parts) == 3 && len(parts[0]) <= 2 {
		cause = errors.New("either the day or the month may come first; write the year first, as in 2026-11-01")
	}
	return time.Time{}, cause
}

// parseAge reads 7d, 1d12h, -90min or "2 weeks ago".
func parseAge(text string) (age time.Duration, ok bool) {
	text = strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(text, "-"), "AGO"), " ", "")
	const century = 100 * 365 * 24 * time.Hour
	for text != "" {
		rest := strings.TrimLeftFunc(text, func(c rune) bool { return unicode.IsDigit(c) || c == '.' })
		count, err := strconv.ParseFloat(text[:len(text)-len(rest)], 64)
		text = strings.TrimLeftFunc(rest, unicode.IsLetter)
		var unit time.Duration
		switch rest[:len(rest)-len(text)] {
		case "S", "SEC", "SECOND", "SECONDS":
			unit = time.Second
		case "M", "MIN", "MINS", "MINUTE", "MINUTES":
			unit = time.Minute
		case "H", "HOUR", "HOURS":
			unit = time.Hour
		case "D", "DAY", "DAYS":
			unit = 24 * time.Hour
		case "W", "WEEK", "WEEKS":
			unit = 7 * 24 * time.Hour
		case "Y", "YEAR", "YEARS":
			unit = 365 * 24 * time.Hour
		}
		if err != nil || unit == 0 || count*float64(unit) > float64(century-age) {
			return 0, false
		}
		age, ok = age+time.Duration(count*float64(unit)), true
	}
	return age, ok
}

// local puts what a clock showed into a zone, unless that names no moment or two.
func local(shown time.Time, zone *time.Location) (time.Time, error) {
	var moments []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := shown.Add(near).In(zone).Zone()
		t := shown.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset {
			moments = append(moments, t)
		}
	}
	switch {
	case len(moments) == 0:
		return time.Time{}, errors.New("the clocks skip that time; give one before or after it")
	case !moments[0].Equal(moments[len(moments)-1]):
		return time.Time{}, fmt.Errorf("the clocks show that time twice; add %s for the first or %s for the second",
			moments[0].Format("-07:00"), moments[1].Format("-07:00"))
	default:
		return moments[0], nil
	}
}

// midnight returns the first moment of a day, also where the clocks skip or repeat 00:00.
func midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	start, end := t.ZoneBounds()
	if t.Hour() > 12 && !end.IsZero() {
		return end
	}
	if before := start.Add(-time.Second); !start.IsZero() && before.Day() == t.Day() && t.Sub(start) < 24*time.Hour {
		return time.Date(year, month, day, 0, 0, 0, 0, time.FixedZone(before.Zone())).In(zone)
	}
	return t
}

// ParseMonth returns the bounds of a month, in the time zone of now.
func ParseMonth(typed string, now time.Time) (since, until time.Time, err error) {
	first := time.Date(now.Year(), now.Month(), 1, 0, 0, 0, 0, time.UTC)
	switch text := strings.ToLower(strings.Join(strings.Fields(typed), " ")); text {
	case "this":
	case "last":
		first = first.AddDate(0, -1, 0)
	default:
		for _, layout := range []string{"2006-1", "2006/1", "1/2006", "1.2006", "Jan 2006", "January 2006"} {
			if first, err = time.Parse(layout, text); err == nil {
				break
			}
		}
	}
	if err != nil {
		return since, until, errors.New("not a month; write 2026-11, this or last")
	}
	return midnight(first.Year(), first.Month(), 1, now.Location()), midnight(first.Year(), first.Month()+1, 1, now.Location()), nil
}
