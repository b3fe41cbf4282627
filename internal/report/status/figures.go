package status

import (
	"fmt"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
)

const (
	mebibyte = 1 << 20
	gibibyte = 1 << 30
	// In joules.
	wattHour     = 3600
	kilowattHour = 1000 * wattHour
	// longIdle is when an idle holder gets a colour.
	longIdle = 5 * time.Minute
)

// figure formats a value in a unit, and never shows an unknown one as 0.
func figure(format string, value *float64, unit float64) string {
	if value == nil {
		return model.Unknown
	}
	return fmt.Sprintf(format, *value/unit)
}

func percent(ratio *float64) string { return figure("%.0f%%", ratio, 0.01) }

// partOf shows a part and its whole, such as 281/400 W.
func partOf(format string, part, whole *float64, unit float64, suffix string) string {
	switch {
	case part == nil:
		return model.Unknown
	case whole == nil:
		return figure(format, part, unit) + suffix
	default:
		return figure(format, part, unit) + "/" + figure(format, whole, unit) + suffix
	}
}

func memory(bytes *float64) string {
	if bytes != nil && *bytes < gibibyte {
		return figure("%.0f MiB", bytes, mebibyte)
	}
	return figure("%.1f GiB", bytes, gibibyte)
}

func energy(joules *float64) string {
	switch {
	case joules == nil || *joules < 10*wattHour:
		return figure("%.1f Wh", joules, wattHour)
	case *joules < 999.5*wattHour:
		return figure("%.0f Wh", joules, wattHour)
	default:
		return figure("%.1f kWh", joules, kilowattHour)
	}
}

// duration is empty for a time that is unknown, or under a second.
func duration(seconds *float64) string {
	const minute, hour, day = 60, 3600, 86400
	if seconds == nil || *seconds < 1 {
		return ""
	}
	s := int(*seconds)
	switch {
	case s < minute:
		return fmt.Sprintf("%ds", s)
	case s < hour:
		return fmt.Sprintf("%dm", s/minute)
	case s < day:
		return fmt.Sprintf("%dh%02dm", s/hour, s%hour/minute)
	default:
		return fmt.Sprintf("%dd%02dh", s/day, s%day/hour)
	}
}

func idleColour(seconds *float64) text.Colour {
	if seconds != nil && *seconds >= longIdle.Seconds() {
		return text.Yellow
	}
	return text.Plain
}
