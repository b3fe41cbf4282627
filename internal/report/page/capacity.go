package page

import (
	"fmt"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/usage"
)

// A part is one of the things that a GPU's time can go to.
type part int

const (
	used part = iota
	idle
	unfit
	free
	unobserved
	numParts
)

var parts = [numParts]legendEntry{
	used:       {Class: "used", Label: "Used"},
	idle:       {Class: "idle", Label: "Held but idle"},
	unfit:      {Class: "unfit", Label: "Unfit"},
	free:       {Class: "free", Label: "Free"},
	unobserved: {Class: "missing", Label: "Unobserved"},
}

// A split divides GPU time into its parts.
type split struct {
	seconds [numParts]float64
	// whole is the time of all GPUs if hasCapacity is set, and otherwise that of the selected workloads.
	whole       float64
	hasCapacity bool
}

// splitCapacity divides the time that some GPUs had in all. Records without a capacity leave all
// unobserved that they do not bill.
func splitCapacity(s *usage.Sums, gpuSeconds float64) split {
	result := splitBilled(s)
	billed := s.Get(model.BilledSeconds)
	capacity := s.Get(model.CapacitySeconds)
	observed := max(capacity, billed)

	result.hasCapacity = true
	result.whole = max(gpuSeconds, observed)
	result.seconds[unfit] = s.Get(model.UnfitSeconds)
	result.seconds[free] = max(capacity-billed-s.Get(model.UnfitSeconds), 0)
	result.seconds[unobserved] = result.whole - observed
	return result
}

func splitBilled(s *usage.Sums) split {
	result := split{whole: s.Get(model.BilledSeconds)}
	result.seconds[idle] = s.Get(model.IdleSeconds)
	result.seconds[used] = max(result.whole-result.seconds[idle], 0)
	return result
}

func (o *overviewReport) splitOf(s *usage.Sums, w window) split {
	if o.SelectsWorkloads() {
		return splitBilled(s)
	}
	return splitCapacity(s, float64(len(o.gpus))*w.length().Seconds())
}

// parts returns how many of the parts are known.
func (s split) parts() part {
	if s.hasCapacity {
		return numParts
	}
	return idle + 1
}

func (s split) share(p part) string {
	if s.whole == 0 {
		return percent(0)
	}
	return percent(s.seconds[p] / s.whole)
}

// stack returns the parts in units of some seconds.
func (s split) stack(unit float64) stack {
	var values []float64
	var texts []string
	for p := range s.parts() {
		values = append(values, s.seconds[p]/unit)
		if p == used || s.seconds[p] >= 1 {
			texts = append(texts, strings.ToLower(parts[p].Label)+" "+exactHours(s.seconds[p]))
		}
	}
	return stack{values, strings.Join(texts, ", ") + " GPU hours"}
}

func (o *overviewReport) capacityChart(axis *timeAxis, overTime []usage.Sums, total split) *columnChart {
	chart := &columnChart{Title: "Where the GPU time went", Unit: "GPUs, on average", Time: axis}
	chart.Note = "A GPU counts as used while it is held or has a process, unless a job or pod holds it and is known to do no work."
	if total.hasCapacity {
		chart.Unit = "% of all GPU time"
		chart.Note += " It is unfit while its health is critical, and unobserved while its host is off or keeps no record of free time."
	}
	if total.seconds[unfit] > 0 {
		chart.Note += " Time that was both held and unfit counts as both, and is taken from the free time."
	}
	for p := range total.parts() {
		entry := parts[p]
		entry.Value = fmt.Sprintf("%s h", exactHours(total.seconds[p]))
		chart.Legend = append(chart.Legend, entry)
	}

	stacks := make([]stack, len(axis.slots))
	for i, slot := range axis.slots {
		s := o.splitOf(&overTime[i], slot.window)
		switch {
		case s.hasCapacity:
			stacks[i] = s.stack(s.whole / 100)
		case o.hasRecords(slot.window):
			stacks[i] = s.stack(slot.length().Seconds())
		}
	}
	chart.plot(stacks)
	return chart
}

// hasRecords reports whether a selected host has any record in a window, of whatever workload.
// Then the selected workloads' figures are 0 there, and not missing.
func (o *overviewReport) hasRecords(w window) bool {
	hour := time.Hour.Milliseconds()
	for number := w.from / hour; number*hour < w.until; number++ {
		if o.hours[number] {
			return true
		}
	}
	return false
}
