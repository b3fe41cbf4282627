package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

const (
	absent   = "absent"
	mebibyte = 1 << 20
)

// A figure is something that nvidia-smi shows, with the place where the collector publishes it.
type figure struct {
	// gpu is nvidia-smi's index, or "all". Together with what, it is unique.
	gpu, what string
	// shown is nvidia-smi's text.
	shown string
	field
	// on has the labels that select the GPU's series.
	on string
}

// A field says how to compare a figure with a metric.
type field struct {
	metric string
	// labels select among the metric's series of a GPU.
	labels string
	// textLabel is the label that holds the figure, if it is text.
	textLabel string
	// secret text stays out of the report.
	secret bool
	// unit is one of nvidia-smi's units in the metric's. 0 stands for 1.
	unit float64
	// slack, in nvidia-smi's unit, allows for rounding and for what moves between two readings.
	slack float64
	// zeroIfAbsent is set where having no series says the same as a 0.
	zeroIfAbsent bool
	// states has the metric's value for each of nvidia-smi's words, in lower case.
	states map[string]float64
}

func (f figure) key() string { return f.gpu + " " + f.what }

// published returns the figure's series, but no placeholder for an unsupported reading.
func (f figure) published(metrics rig.Metrics) rig.Metrics {
	if len(metrics.Select(selector("nvidia_unsupported", f.on, fmt.Sprintf("metric=%q", f.metric)))) > 0 {
		return nil
	}
	return metrics.Select(selector(f.metric, f.on, f.labels))
}

// selector joins a metric's name and lists of labels, which may be empty.
func selector(metric string, labels ...string) string {
	given := slices.DeleteFunc(slices.Clone(labels), func(l string) bool { return l == "" })
	return metric + "{" + strings.Join(given, ",") + "}"
}

// compare checks the collector's value against all that nvidia-smi has shown for the figure.
func (f figure) compare(metrics rig.Metrics, shown []string) result {
	r := result{gpu: f.gpu, what: f.what}
	series := f.published(metrics)
	if f.textLabel != "" {
		r.ok, r.want, r.got = f.compareText(series)
	} else {
		r.ok, r.want, r.got = f.compareNumber(series, shown)
	}
	return r
}

func (f figure) compareText(series rig.Metrics) (ok bool, want, got string) {
	got = label(series, f.textLabel)
	if got == "" {
		got = absent
	}
	bothMissing := got == absent && isMissing(f.shown)
	ok = bothMissing || got == f.shown
	if f.secret && !bothMissing {
		return ok, "hidden", "hidden"
	}
	return ok, f.shown, got
}

// compareNumber passes a value in the range of nvidia-smi's, or one that is absent where
// nvidia-smi has none. A figure that moves may also have left the range by as much as it has moved.
func (f figure) compareNumber(series rig.Metrics, shown []string) (ok bool, want, got string) {
	shown = slices.DeleteFunc(slices.Clone(shown), func(text string) bool {
		_, known := f.value(text)
		return !known
	})
	got = absent
	var value float64
	if len(series) > 0 {
		value = f.inShownUnit(series)
		got = strconv.FormatFloat(value, 'g', 12, 64)
	}
	if len(shown) == 0 {
		return len(series) == 0, f.shown, got
	}

	lowText := slices.MinFunc(shown, f.order)
	highText := slices.MaxFunc(shown, f.order)
	low, _ := f.value(lowText)
	high, _ := f.value(highText)
	want = lowText
	if low != high {
		want += " to " + highText
	}
	margin := f.slack + (high - low)
	inRange := value >= low-margin && value <= high+margin
	hasValue := len(series) > 0 || f.zeroIfAbsent
	return hasValue && inRange, want, got
}

// inShownUnit adds up the series. Most figures have only one.
func (f field) inShownUnit(series rig.Metrics) float64 {
	var sum float64
	for _, s := range series {
		sum += s.Value
	}
	if f.unit == 0 {
		return sum
	}
	return sum / f.unit
}

func (f field) value(shown string) (float64, bool) {
	if f.states == nil {
		return number(shown)
	}
	value, known := f.states[strings.ToLower(shown)]
	return value, known
}

func (f field) order(a, b string) int {
	first, _ := f.value(a)
	second, _ := f.value(b)
	return cmp.Compare(first, second)
}
