package status

import (
	"fmt"
	"strconv"
	"time"

	"gpu-textfile-collector/internal/report/text"
)

const (
	unknown  = "-"
	gibibyte = 1 << 30
	// longIdle is when an idle holder gets a colour.
	longIdle = 5 * time.Minute
)

// figure formats a value after scaling it, and never shows an unknown one as 0.
func figure(format string, v *float64, scale float64) string {
	if v == nil {
		return unknown
	}
	return fmt.Sprintf(format, *v*scale)
}

// partOf shows a part and its whole, such as 281/400 W.
func partOf(format string, part, whole *float64, scale float64, unit string) string {
	switch {
	case part == nil:
		return unknown
	case whole == nil:
		return figure(format, part, scale) + unit
	default:
		return figure(format, part, scale) + "/" + figure(format, whole, scale) + unit
	}
}

func memory(bytes *float64) string {
	if bytes != nil && *bytes < gibibyte {
		return figure("%.0f MiB", bytes, 1024.0/gibibyte)
	}
	return figure("%.1f GiB", bytes, 1.0/gibibyte)
}

func energy(joules *float64) string {
	switch {
	case joules == nil || *joules < 10*3600:
		return figure("%.1f Wh", joules, 1/3600.0)
	case *joules < 999.5*3600:
		return figure("%.0f Wh", joules, 1/3600.0)
	default:
		return figure("%.1f kWh", joules, 1/3.6e6)
	}
}

// stalled is empty unless the workload is.
func stalled(seconds *float64) text.Cell {
	return text.Cell{Text: idle(seconds).Text, Colour: text.Red}
}

// idle is empty for a workload that works, or of which that is not known.
func idle(seconds *float64) text.Cell {
	if seconds == nil || *seconds < 1 {
		return text.Cell{}
	}
	s, c := int(*seconds), text.Plain
	if *seconds >= longIdle.Seconds() {
		c = text.Yellow
	}
	switch {
	case s < 60:
		return text.Cell{Text: strconv.Itoa(s) + "s", Colour: c}
	case s < 3600:
		return text.Cell{Text: strconv.Itoa(s/60) + "m", Colour: c}
	case s < 86400:
		return text.Cell{Text: fmt.Sprintf("%dh%02dm", s/3600, s%3600/60), Colour: c}
	default:
		return text.Cell{Text: fmt.Sprintf("%dd%02dh", s/86400, s%86400/3600), Colour: c}
	}
}
