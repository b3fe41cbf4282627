package cli

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// A retention is the value of --usage.retention. A misread one deletes bills, so whatever is not
// clearly a day or more is refused, with the spelling of what was probably meant.
type retention time.Duration

func (r *retention) String() string { return time.Duration(*r).String() }

func (r *retention) Set(typed string) error {
	duration, err := str2duration.ParseDuration(typed)
	if err == nil && (duration == 0 || duration >= 24*time.Hour) {
		*r = retention(duration)
		return nil
	}
	if strings.HasPrefix(typed, "-") {
		return errors.New("it must not be negative; 0 keeps the records for ever")
	}

	cause := fmt.Sprintf("%q is not a duration", typed)
	if err == nil {
		cause = fmt.Sprintf("%s is less than a day, and would delete every past month", typed)
	}
	return fmt.Errorf("%s; %s", cause, suggestRetention(typed))
}

// calendarUnits has what people write for each, with its longest length in days.
var calendarUnits = []struct {
	name      string
	days      float64
	spellings []string
}{
	{"days", 1, []string{"", "d", "day", "days"}},
	{"weeks", 7, []string{"w", "week", "weeks"}},
	{"months", 31, []string{"m", "mo", "mon", "month", "months"}},
	{"years", 366, []string{"y", "yr", "year", "years"}},
}

func suggestRetention(typed string) string {
	const maxDays = 100 * 366
	suffix := strings.TrimLeft(typed, "0123456789.")
	number := strings.TrimSuffix(typed, suffix)
	count, _ := strconv.ParseFloat(number, 64)
	for _, unit := range calendarUnits {
		days := count * unit.days
		isUnit := slices.Contains(unit.spellings, strings.ToLower(strings.TrimSpace(suffix)))
		if isUnit && days >= 1 && days <= maxDays {
			name := unit.name
			if count == 1 {
				name = strings.TrimSuffix(name, "s")
			}
			return fmt.Sprintf("for %s %s write %.0fd", number, name, math.Ceil(days))
		}
	}
	return "write at least 1d, such as 400d, or 0 to keep the records for ever"
}
