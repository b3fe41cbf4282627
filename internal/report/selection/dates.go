package selection

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// ParseDate reads a date as people type it, in the time zone of now. A time of day alone is its
// most recent occurrence.
func ParseDate(typed string, now time.Time) (time.Time, error) {
	text := strings.ToUpper(strings.Join(strings.Fields(typed), " "))
	if text == "NOW" {
		return now, nil
	}
	if digits, ok := strings.CutPrefix(text, "@"); ok {
		if seconds, err := strconv.ParseUint(digits, 10, 33); err == nil {
			return time.Unix(int64(seconds), 0).In(now.Location()), nil
		}
	}
	if age, ok := parseAge(text); ok {
		number, capitalM := strings.CutSuffix(strings.TrimSpace(typed), "M")
		if capitalM && strings.Trim(number, "-0123456789 ") == "" {
			return time.Time{}, errors.New("a capital M may be months or minutes; write 90d or 3min, or use --month")
		}
		return now.Add(-age), nil
	}
	if clock, ok := parseTimeOfDay(text); ok {
		day := "TODAY "
		if clock > now.Format(time.TimeOnly) {
			day = "YESTERDAY "
		}
		text = day + text
	}
	text = strings.NewReplacer("TODAY", dayName(now, 0), "YESTERDAY", dayName(now, -1)).Replace(text)
	return parseCalendarDate(text, now.Location())
}

// parseTimeOfDay reads 8:00 or 22:00:30, and returns it in the form of time.TimeOnly.
func parseTimeOfDay(text string) (clock string, ok bool) {
	for _, layout := range []string{"15:04", time.TimeOnly} {
		if t, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return t.Format(time.TimeOnly), true
		}
	}
	return "", false
}

// dayName returns the date that is some days after that of t.
func dayName(t time.Time, days int) string {
	return time.Date(t.Year(), t.Month(), t.Day()+days, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

func parseCalendarDate(text string, zone *time.Location) (time.Time, error) {
	cause := errors.New(`not a date; write 2026-11-01, "2026-11-01 08:00", 22:00, yesterday, or 7d for a week ago`)
	for _, day := range []string{"2006-1-2", "2006/1/2", "2.1.2006", "20060102", "2006-1"} {
		for _, clock := range []string{"", " 15:04", "T15:04", " 15:04:05", "T15:04:05"} {
			for _, offset := range []string{"", "Z07:00", " Z07:00", "Z0700", " Z0700", " UTC"} {
				t, err := time.Parse(day+clock+offset, text)
				parseErr, _ := errors.AsType[*time.ParseError](err)
				switch {
				case err == nil && offset != "":
					return t.In(zone), nil
				case err == nil && clock == "":
					return Midnight(t.Year(), t.Month(), t.Day(), zone), nil
				case err == nil:
					return inZone(t, zone)
				case strings.HasSuffix(parseErr.Message, "out of range") && day != "20060102":
					cause = errors.New("no such date" + parseErr.Message)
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
	const century = 100 * 365 * 24 * time.Hour
	text = strings.ReplaceAll(strings.TrimSuffix(strings.TrimPrefix(text, "-"), "AGO"), " ", "")
	if text == "" {
		return 0, false
	}
	for text != "" {
		afterNumber := strings.TrimLeft(text, "0123456789.")
		afterUnit := strings.TrimLeftFunc(afterNumber, unicode.IsLetter)
		count, err := strconv.ParseFloat(strings.TrimSuffix(text, afterNumber), 64)
		unit := unitNamed(strings.TrimSuffix(afterNumber, afterUnit))
		if err != nil || unit == 0 || count*float64(unit) > float64(century-age) {
			return 0, false
		}
		age += time.Duration(count * float64(unit))
		text = afterUnit
	}
	return age, true
}

func unitNamed(name string) time.Duration {
	switch name {
	case "S", "SEC", "SECOND", "SECONDS":
		return time.Second
	case "M", "MIN", "MINS", "MINUTE", "MINUTES":
		return time.Minute
	case "H", "HOUR", "HOURS":
		return time.Hour
	case "D", "DAY", "DAYS":
		return 24 * time.Hour
	case "W", "WEEK", "WEEKS":
		return 7 * 24 * time.Hour
	case "Y", "YEAR", "YEARS":
		return 365 * 24 * time.Hour
	default:
		return 0
	}
}

// inZone takes the date and time of a UTC value as local ones. It is an error if a change of
// daylight saving time skips or repeats them.
func inZone(wallClock time.Time, zone *time.Location) (time.Time, error) {
	var candidates []time.Time
	for _, near := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wallClock.Add(near).In(zone).Zone()
		t := wallClock.Add(-time.Duration(offset) * time.Second).In(zone)
		if _, actual := t.Zone(); actual == offset {
			candidates = append(candidates, t)
		}
	}
	switch {
	case len(candidates) == 0:
		return time.Time{}, errors.New("the clocks skip that time; give one before or after it")
	case !candidates[0].Equal(candidates[len(candidates)-1]):
		return time.Time{}, fmt.Errorf("the clocks show that time twice; add %s for the first or %s for the second",
			candidates[0].Format("-07:00"), candidates[1].Format("-07:00"))
	default:
		return candidates[0], nil
	}
}

// Midnight returns the first moment of a day, also where the clocks skip or repeat 00:00.
func Midnight(year int, month time.Month, day int, zone *time.Location) time.Time {
	t := time.Date(year, month, day, 0, 0, 0, 0, zone)
	zoneStart, zoneEnd := t.ZoneBounds()
	skipped := t.Hour() > 12 && !zoneEnd.IsZero()
	if skipped {
		return zoneEnd
	}
	before := zoneStart.Add(-time.Second)
	repeated := !zoneStart.IsZero() && before.Day() == t.Day() && t.Sub(zoneStart) < 24*time.Hour
	if repeated {
		return time.Date(year, month, day, 0, 0, 0, 0, time.FixedZone(before.Zone())).In(zone)
	}
	return t
}

// ParseMonth returns the bounds of a month, in the time zone of now.
func ParseMonth(typed string, now time.Time) (Period, error) {
	month := func(year int, month time.Month) Period {
		return Period{Since: Midnight(year, month, 1, now.Location()), Until: Midnight(year, month+1, 1, now.Location())}
	}
	text := strings.ToLower(strings.Join(strings.Fields(typed), " "))
	switch text {
	case "this":
		return month(now.Year(), now.Month()), nil
	case "last":
		return month(now.Year(), now.Month()-1), nil
	}
	for _, layout := range []string{"2006-1", "2006/1", "1/2006", "1.2006", "Jan 2006", "January 2006"} {
		if first, err := time.Parse(layout, text); err == nil {
			return month(first.Year(), first.Month()), nil
		}
	}
	return Period{}, errors.New("not a month; write 2026-11, this or last")
}
