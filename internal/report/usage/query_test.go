package usage

import (
	"math"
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

		"2026-02-30":       "no such date: day out of range",
		"2026-13-01":       "no such date: month out of range",
		"2026-11-01 25:00": "no such date: hour out of range",
		"11/01/2026":       "the day or the month may come first",
		"2026-03-29 02:30": "the clocks skip that time",
		"2026-10-25 02:30": "add +02:00 for the first or +01:00 for the second",
		"7":                "not a date",
		"99999999999d":     "not a date",
		"soon":             "not a date",
	} {
		date, err := ParseDate(typed, now)
		if err == nil && date.Format(time.RFC3339) != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, %v; want %s", typed, date, err, want)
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
		since, until, err := ParseMonth(typed, now)
		if err != nil || since.Format(time.DateTime) != want.first+" 00:00:00" || until.Sub(since).Hours() != want.hours {
			t.Errorf("%s: %v to %v, %v", typed, since, until, err)
		}
	}
}

func TestPrices(t *testing.T) {
	for typed, want := range map[string]float64{
		"0.25": .25, "0,25": .25, ",25": .25, "0,255": .255, "1.255": 1.255, "$2": 2, "0,25 €": .25, "CHF 1,5": 1.5, " 0 ": 0,
	} {
		if got, err := ParsePrice(typed); err != nil || got != want {
			t.Errorf("%q: %v, %v", typed, got, err)
		}
	}
	for typed, want := range map[string]string{
		"-1": "negative", "1,250": "write 1250 or 1.250", "1.000,5": "not a price", "25ct": "not a price", "25¢": "not a price",
		"NaN": "not a price", "Inf": "not a price", "1e3": "not a price", "0x10": "not a price", "2k": "not a price", "99999999999": "limit",
	} {
		if got, err := ParsePrice(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, %v; want %s", typed, got, err, want)
		}
	}
}

func TestWrongFlagsAreNamed(t *testing.T) {
	for want, flags := range map[string]Flags{
		`--by="user,team": there is no "team"`: {By: "user,team"},
		`--by=",": name at least one`:          {By: ","},
		`--month="2026-13": not a month`:       {Month: "2026-13"},
		`--price.gpu-hour="x": not a price`:    {PriceGPUHour: "x"},
		"--month sets both bounds":             {Month: "last", Since: "7d"},
		"is not after --since":                 {Since: "2026-11-01", Until: "2026-11-01"},
	} {
		if _, err := NewQuery(flags, time.Now()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzFlags(f *testing.F) {
	for _, seed := range []string{"2026-10-25 02:30", "1d12h ago", "@17", "0,25 €", "nov 2026"} {
		f.Add(seed)
	}
	now := in("Europe/Berlin", "2026-11-15T12:30:00+01:00")
	f.Fuzz(func(t *testing.T, typed string) {
		if date, err := ParseDate(typed, now); err == nil && date.Location() != now.Location() {
			t.Errorf("%q is %v", typed, date)
		}
		if since, until, err := ParseMonth(typed, now); err == nil && until.Sub(since) < 27*24*time.Hour {
			t.Errorf("%q is %v to %v", typed, since, until)
		}
		if price, err := ParsePrice(typed); err == nil && (!(price >= 0) || math.IsInf(price, 0)) {
			t.Errorf("%q is %v", typed, price)
		}
	})
}
