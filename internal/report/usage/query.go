package usage

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"gpu-textfile-collector/internal/write/records"
)

// Flags are the command's flags as they were typed. An empty one was not given.
type Flags struct {
	Since, Until, Month    string
	By, Workload           string
	PriceKWh, PriceGPUHour string
	Format                 string
}

// A Query says which records to add up, into which rows, and how to show them.
type Query struct {
	records.Period
	zone     *time.Location
	columns  []column
	workload string
	// summary is set for one workload's rows by device.
	summary                bool
	priced                 bool
	priceKWh, priceGPUHour float64
	format                 string
}

// NewQuery checks the flags. Dates are in the time zone of now.
func NewQuery(f Flags, now time.Time) (*Query, error) {
	q := &Query{zone: now.Location(), workload: strings.TrimSpace(f.Workload), format: f.Format, priced: f.PriceKWh != "" || f.PriceGPUHour != ""}
	q.summary = q.workload != "" && f.By == ""
	if f.Month != "" && (f.Since != "" || f.Until != "") {
		return nil, errors.New("--month sets both bounds; leave it out, or --since and --until")
	}
	for _, flag := range []struct {
		name, typed string
		parse       func(string) error
	}{
		{"since", f.Since, func(s string) (err error) { q.Since, err = ParseDate(s, now); return err }},
		{"until", f.Until, func(s string) (err error) { q.Until, err = ParseDate(s, now); return err }},
		{"month", f.Month, func(s string) (err error) { q.Since, q.Until, err = ParseMonth(s, now); return err }},
		{"by", f.By, func(s string) (err error) { q.columns, err = parseBy(s); return err }},
		{"price.kwh", f.PriceKWh, func(s string) (err error) { q.priceKWh, err = ParsePrice(s); return err }},
		{"price.gpu-hour", f.PriceGPUHour, func(s string) (err error) { q.priceGPUHour, err = ParsePrice(s); return err }},
	} {
		if flag.typed == "" {
			continue
		}
		if err := flag.parse(flag.typed); err != nil {
			return nil, fmt.Errorf("--%s=%.60q: %w", flag.name, flag.typed, err)
		}
	}
	if !q.Until.IsZero() && !q.Until.After(q.Since) {
		return nil, fmt.Errorf("--until (%s) is not after --since (%s); a date without a time is the start of that day",
			q.Until.Format(dateLayout), q.Since.Format(dateLayout))
	}
	if q.summary {
		q.columns = []column{kind, namespace, workload, user, account, host, minor, gpu, instance, cardModel}
	} else if q.columns == nil {
		q.columns = []column{kind, namespace, workload}
	}
	return q, nil
}

func parseBy(typed string) (columns []column, err error) {
	for _, name := range strings.FieldsFunc(strings.ToLower(typed), func(c rune) bool { return c == ',' || unicode.IsSpace(c) }) {
		more, ok := map[string][]column{
			"workload": {kind, namespace, workload}, "user": {user}, "account": {account}, "namespace": {namespace},
			"host": {host}, "gpu": {gpu}, "model": {cardModel}, "day": {day},
		}[strings.TrimSuffix(name, "s")]
		if !ok {
			return nil, fmt.Errorf("there is no %.60q; choose from workload, user, account, namespace, host, gpu, model and day", name)
		}
		for _, c := range more {
			if !slices.Contains(columns, c) {
				columns = append(columns, c)
			}
		}
	}
	if columns == nil {
		return nil, errors.New("name at least one key, such as user")
	}
	return columns, nil
}

// ParsePrice reads 0.25, 0,25, $0.25 or "0,25 EUR". It refuses what could mean two things.
func ParsePrice(typed string) (float64, error) {
	const maxPrice = 1e9
	isNumber := func(c rune) bool { return c >= '0' && c <= '9' || c == '.' || c == ',' }
	number := strings.TrimFunc(typed, func(c rune) bool { return !isNumber(c) })
	before, after, _ := strings.Cut(typed, number)
	currency := strings.TrimSpace(before + after)
	whole, fraction, comma := strings.Cut(number, ",")
	price, err := strconv.ParseFloat(strings.Replace(number, ",", ".", 1), 64)

	isCode := len(currency) == 3 && strings.Trim(currency, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" && currency != "CTS"
	isSign := strings.TrimFunc(currency, func(c rune) bool { return c != '¢' && unicode.Is(unicode.Sc, c) }) == ""
	switch {
	case strings.ContainsAny(before, "-−"):
		return 0, errors.New("a price cannot be negative")
	case err != nil || strings.ContainsFunc(number, func(c rune) bool { return !isNumber(c) }) || !isCode && !isSign:
		return 0, errors.New("not a price; write a plain number in whole units of your currency, as in 0.25 or 0,25")
	case comma && len(fraction) == 3 && strings.Trim(whole, "0") != "":
		return 0, fmt.Errorf("the comma may mark thousands or decimals; write %s%s or %[1]s.%[2]s", whole, fraction)
	case price > maxPrice:
		return 0, fmt.Errorf("more than the limit of %.0f", maxPrice)
	default:
		return price, nil
	}
}
