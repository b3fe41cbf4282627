package model

import (
	"fmt"
	"strings"
)

// The forms that the columns have in a table.

// Unknown is how a table shows a figure that is not known.
const Unknown = "-"

// Decimals formats a number, and never shows a small one as 0.
func Decimals(value float64, places int) string {
	shown := fmt.Sprintf("%.*f", places, value)
	if value > 0 && strings.Trim(shown, "0.") == "" {
		return "<" + shown[:len(shown)-1] + "1"
	}
	return shown
}

func utilizationText(a *Amounts) string {
	if a.Get(SampledSeconds) == 0 {
		return Unknown
	}
	return fmt.Sprintf("%.0f%%", 100*a.Get(Utilization)/a.Get(SampledSeconds))
}

func countText(c Column) func(*Amounts) string {
	return func(a *Amounts) string { return fmt.Sprintf("%.0f", a.Get(c)) }
}

func hoursText(c Column) func(*Amounts) string {
	return func(a *Amounts) string { return Decimals(a.Get(c)/3600, 2) }
}

func idleText(a *Amounts) string {
	if !a.IdleKnown() {
		return Unknown
	}
	return hoursText(IdleSeconds)(a)
}

func energyText(a *Amounts) string {
	if !a.Known(EnergyJoules) {
		return Unknown
	}
	return Decimals(a.KWh(), 3)
}

func memoryText(a *Amounts) string {
	if !a.Known(MemoryPeak) {
		return Unknown
	}
	return Decimals(a.Get(MemoryPeak)/(1<<30), 1) + " GiB"
}
