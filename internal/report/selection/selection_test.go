package selection

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func in(zone, date string) time.Time {
	location, err := time.LoadLocation(zone)
	t, parseErr := time.Parse(time.RFC3339, date)
	if err != nil || parseErr != nil {
		panic(zone + " " + date)
	}
	return t.In(location)
}

func TestDates(t *testing.T) {
	now := in("Europe/Berlin", "2026-11-15T12:30:00+01:00")
	for typed, want := range map[string]string{
		"2026-11-01":                "2026-11-01T00:00:00+01:00",
		"2026-7-1":                  "2026-07-01T00:00:00+02:00",
		"2026/11/01":                "2026-11-01T00:00:00+01:00",
		"1.11.2026":                 "2026-11-01T00:00:00+01:00",
		"20261101":                  "2026-11-01T00:00:00+01:00",
		"2026-11":                   "2026-11-01T00:00:00+01:00",
		" 2026-11-01  8:00 ":        "2026-11-01T08:00:00+01:00",
		"2026-11-01t08:00:05":       "2026-11-01T08:00:05+01:00",
		"2026-11-01T08:00:00Z":      "2026-11-01T09:00:00+01:00",
		"2026-11-01 08:00 utc":      "2026-11-01T09:00:00+01:00",
		"2026-10-25 02:30+01:00":    "2026-10-25T02:30:00+01:00",
		"2026-11-01 08:00:00 -0500": "2026-11-01T14:00:00+01:00",
		"@1793520000":               "2026-11-01T09:00:00+01:00",
		"7d":                        "2026-11-08T12:30:00+01:00",
		"-1d12h":                    "2026-11-14T00:30:00+01:00",
		"2 weeks ago":               "2026-11-01T12:30:00+01:00",
		"1.5h":                      "2026-11-15T11:00:00+01:00",
		"Yesterday":                 "2026-11-14T00:00:00+01:00",
		"today":                     "2026-11-15T00:00:00+01:00",
		"22:00":                     "2026-11-14T22:00:00+01:00",
		"8:00":                      "2026-11-15T08:00:00+01:00",
		"12:30:01":                  "2026-11-14T12:30:01+01:00",
		"yesterday 22:00":           "2026-11-14T22:00:00+01:00",
		"Today 13:00":               "2026-11-15T13:00:00+01:00",

		"2026-02-30":       "no such date: day out of range",
		"2026-13-01":       "no such date: month out of range",
		"2026-11-01 25:00": "no such date: hour out of range",
		"11/01/2026":       "the day or the month may come first",
		"2026-03-29 02:30": "the clocks skip that time",
		"2026-10-25 02:30": "add +02:00 for the first or +01:00 for the second",
		"25:00":            "not a date",
		"yesterday 25:00":  "no such date: hour out of range",
		"7":                "not a date",
		"99999999999d":     "not a date",
		"soon":             "not a date",
	} {
		date, err := ParseDate(typed, now)
		got := date.Format(time.RFC3339)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: %s; want %s", typed, got, want)
		}
	}
}

func TestDaysThatHaveNoMidnightOrTwo(t *testing.T) {
	for _, c := range [][2]string{
		{"America/Santiago", "2026-09-06T01:00:00-03:00"},
		{"America/Santiago", "2026-04-05T00:00:00-04:00"},
		{"America/Havana", "2026-11-01T00:00:00-04:00"},
		{"Asia/Beirut", "2026-03-29T01:00:00+03:00"},
		{"Asia/Amman", "2021-10-29T00:00:00+03:00"},
	} {
		if got, err := ParseDate(c[1][:10], in(c[0], c[1])); err != nil || got.Format(time.RFC3339) != c[1] {
			t.Errorf("%s: %v, %v; want %s", c[0], got, err, c[1])
		}
	}
}

func TestMonths(t *testing.T) {
	now := in("Europe/Berlin", "2026-03-31T12:00:00+02:00")
	for typed, want := range map[string]struct {
		first string
		hours float64
	}{
		"2026-10": {"2026-10-01", 745}, "10/2026": {"2026-10-01", 745}, "dec 2026": {"2026-12-01", 744},
		"this": {"2026-03-01", 743}, "last": {"2026-02-01", 672},
	} {
		p, err := ParseMonth(typed, now)
		if err != nil || p.Since.Format(time.DateTime) != want.first+" 00:00:00" || p.Until.Sub(p.Since).Hours() != want.hours {
			t.Errorf("%s: %v, %v", typed, p, err)
		}
	}
}

func TestPeriodsBetweenTimesOfDay(t *testing.T) {
	now := in("Europe/Berlin", "2026-11-15T12:30:00+01:00")
	for typed, want := range map[[2]string]string{
		{"22:00", "06:00"}: " from 2026-11-14 22:00:00 CET until 2026-11-15 06:00:00 CET",
		{"09:00", "17:00"}: " from 2026-11-15 09:00:00 CET until 2026-11-15 17:00:00 CET",
		{"2d", "06:00"}:    " from 2026-11-13 12:30:00 CET until 2026-11-15 06:00:00 CET",
	} {
		if got, err := ParsePeriod(typed[0], typed[1], "", now); err != nil || got.Phrase() != want {
			t.Errorf("%q:%s, %v", typed, got.Phrase(), err)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, name string
		want          bool
	}{
		{"alice", "alice", true}, {"ali", "alice", false}, {"lice", "alice", false},
		{"a*", "alice", true}, {"*e", "alice", true}, {"*li*", "alice", true}, {"a*i*e", "alice", true}, {"alice*", "alice", true},
		{"a*x*e", "alice", false}, {"ab*ba", "aba", false}, {"*", "", false}, {"*", "a/b", true},
		{`a\x2db[1]?`, `a\x2db[1]?`, true},
	} {
		if got := Match(c.pattern, c.name); got != c.want {
			t.Errorf("%+v", c)
		}
	}
}

func FuzzDates(f *testing.F) {
	for _, seed := range []string{"2026-10-25 02:30", "1d12h ago", "@17", "yesterday 22:00", "nov 2026"} {
		f.Add(seed)
	}
	now := in("Europe/Berlin", "2026-11-15T12:30:00+01:00")
	f.Fuzz(func(t *testing.T, typed string) {
		if date, err := ParseDate(typed, now); err == nil && date.Location() != now.Location() {
			t.Errorf("%q is %v", typed, date)
		}
		if p, err := ParseMonth(typed, now); err == nil && p.Until.Sub(p.Since) < 27*24*time.Hour {
			t.Errorf("%q is %v", typed, p)
		}
	})
}
