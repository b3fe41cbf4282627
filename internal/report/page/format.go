package page

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/usage"
)

const (
	dateLayout     = "2 Jan 2006 15:04"
	secondsPerHour = 3600
	// noData is the hover text of whatever is hatched.
	noData = "no data"
)

// withCommas groups the thousands in a figure as usage prints it.
func withCommas(shown string) string {
	whole, fraction, hasFraction := strings.Cut(shown, ".")
	number, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case err != nil:
		return shown // it is unknown, or too small to show
	case hasFraction:
		return humanize.Comma(number) + "." + fraction
	default:
		return humanize.Comma(number)
	}
}

// rounded is for large print: a number has decimals only while it is small.
func rounded(value float64) string {
	switch {
	case value == 0:
		return "0"
	case value < 10:
		return model.Decimals(value, 2)
	case value < 100:
		return model.Decimals(value, 1)
	default:
		return withCommas(model.Decimals(value, 0))
	}
}

// exactHours has the decimals of usage's table.
func exactHours(seconds float64) string { return withCommas(model.Decimals(seconds/secondsPerHour, 2)) }

func percent(ratio float64) string { return model.Decimals(100*ratio, 0) + "%" }

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// duration is as in "2 h 5 min".
func duration(length time.Duration) string {
	minutes := int(length.Round(time.Minute) / time.Minute)
	switch {
	case length < time.Minute:
		return fmt.Sprintf("%.0f s", length.Seconds())
	case minutes < 60:
		return fmt.Sprintf("%d min", minutes)
	case minutes%60 == 0:
		return fmt.Sprintf("%d h", minutes/60)
	default:
		return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
	}
}

func exact(value float64) string { return strconv.FormatFloat(math.Round(value*1e6)/1e6, 'f', -1, 64) }

func hoursFigure(key, label string, seconds float64, note string) figure {
	hours := seconds / secondsPerHour
	return figure{Key: key, Exact: exact(hours), Label: label, Value: rounded(hours), Unit: "GPU hours", Note: note}
}

func unknownFigure(key, label, reason string) figure {
	return figure{Key: key, Label: label, Value: model.Unknown, Note: reason}
}

// idleFigures returns none if no job or pod held a GPU.
func idleFigures(total *usage.Sums, note string) []figure {
	const key, label = "idle_hours", "Held but idle"
	switch {
	case total.Get(model.AllocatedSeconds) == 0:
		return nil
	case !total.IdleKnown():
		return []figure{unknownFigure(key, label, "not measured")}
	default:
		return []figure{hoursFigure(key, label, total.Get(model.IdleSeconds), note)}
	}
}

// utilizationFigure is over all observed time, if the sums have that.
func utilizationFigure(total *usage.Sums) figure {
	const label = "Utilization"
	if ratio, known := total.BusyRatio(); known {
		return figure{Key: "busy_ratio", Exact: exact(ratio), Label: label, Value: percent(ratio), Note: "of all observed time"}
	}
	if mean, known := utilization(total); known {
		return figure{Key: "utilization", Exact: exact(mean), Label: label, Value: total.Text(model.Utilization), Note: "while it had a process"}
	}
	return unknownFigure("utilization", label, "not measured")
}

// spendingFigures returns the energy, and the cost if there is a price.
func spendingFigures(q *usage.Query, total *usage.Sums) []figure {
	energy := unknownFigure("kwh", "Energy", "not measured")
	if total.Known(model.EnergyJoules) {
		energy = figure{Key: "kwh", Exact: exact(total.KWh()), Label: "Energy", Value: rounded(total.KWh()), Unit: "kWh", Note: "of the cards alone"}
	}
	if !q.Priced {
		return []figure{energy}
	}
	cost, known := q.Cost(total)
	if !known {
		return []figure{energy, unknownFigure("cost", "Cost", "not all is priced")}
	}
	return []figure{energy, {Key: "cost", Exact: exact(cost), Label: "Cost", Value: withCommas(q.CostText(total)), Note: "at the given prices"}}
}
