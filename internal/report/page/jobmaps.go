package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/usage"
)

// maxMarks is how many events a row marks: its latest.
const maxMarks = 24

// A track is one device of a job over time.
type track struct {
	device *usage.Row
	rows   []*usage.Row
	marks  []mark
}

// heatMaps returns one for each measure, with a row for each of the devices.
func (j *jobReport) heatMaps(s *usage.Summary, devices []*usage.Row, axis *timeAxis) []*heatMap {
	rowsOfGPU := groupBy(j.byDevice.rows(axis), usage.GPU)
	var tracks []track
	for _, device := range devices {
		rows := slices.DeleteFunc(slices.Clone(rowsOfGPU[device.Name(usage.GPU)]), func(r *usage.Row) bool { return !isPartOf(r, device) })
		tracks = append(tracks, track{device, rows, j.marks(device, axis)})
	}

	power := newHeatMap("Power", "greens", axis, measure{of: meanWatts, top: topWatts(tracks), unit: " W"})
	power.Note = fmt.Sprintf("The job's energy in each %s, divided by the time from its first moment there to its last.", axis.Step)
	power.SummaryTitle = "kWh"
	power.summarize = func(s *usage.Sums) string { return withCommas(s.Text(model.EnergyJoules)) }
	throttled := newHeatMap("Throttling", "reds", axis, percentage(shareOf(model.ThrottledSeconds)))
	throttled.Note = "The part of the time under a thermal, brake or hardware slowdown. The power cap is normal, and does not count."
	heatMaps := []*heatMap{newUtilizationMap(axis), power, throttled}
	if s.Total.Get(model.StalledSeconds) > 0 {
		stalled := newHeatMap("Suspected stall", "reds", axis, percentage(shareOf(model.StalledSeconds)))
		stalled.Note = "The part of the time in which the GPU was busy, but moved no data and drew little power."
		heatMaps = append(heatMaps, stalled)
	}

	severalHosts := len(groupBy(s.Devices, usage.Host)) > 1
	hasMarks := slices.ContainsFunc(tracks, func(t track) bool { return len(t.marks) > 0 })
	for _, h := range heatMaps {
		h.RowTitle = "GPU"
		for _, t := range tracks {
			h.addRow(nameOf(t.device, severalHosts), t.rows, t.marks)
		}
		if hasMarks {
			h.Legend = append(h.Legend, legendEntry{Class: "mark", Label: "Xid or problem"})
		}
	}
	return heatMaps
}

// isPartOf reports whether a row of one time step belongs to a summary's device. Two jobs with
// one id differ in their user.
func isPartOf(r, device *usage.Row) bool {
	keys := []usage.Key{usage.Host, usage.Instance, usage.Kind, usage.Namespace, usage.Workload}
	if model.IsJob(device.Name(usage.Kind)) {
		keys = append(keys, usage.User)
	}
	return !slices.ContainsFunc(keys, func(key usage.Key) bool { return r.Name(key) != device.Name(key) })
}

func nameOf(device *usage.Row, withHost bool) rowName {
	host := device.ShownName(usage.Host)
	name := rowName{Label: "GPU", Suffix: cmp.Or(device.Name(usage.Index), "nvidia"+device.Name(usage.Minor)), Hover: device.DeviceName() + " of " + host}
	if id := device.Name(usage.Instance); id != "" {
		name.Suffix += " MIG " + id
	}
	if withHost {
		name.Label = host
		name.Suffix = "· " + name.Suffix
	}
	return name
}

func (j *jobReport) marks(device *usage.Row, axis *timeAxis) (marks []mark) {
	found := j.bill.EventsOf(device)
	for _, e := range found[max(len(found)-maxMarks, 0):] {
		name := e.Problem
		switch e.Kind {
		case health.LoggedXid:
			name = fmt.Sprint("Xid ", e.Xid)
		case health.LoggedSXid:
			name = fmt.Sprint("SXid ", e.Xid)
		}
		when := e.Time.In(j.bill.Now.Location()).Format(dateLayout)
		marks = append(marks, mark{axis.positionOf(e.Time.UnixMilli()), fmt.Sprintf("%s: %s, %s", when, name, e.Detail)})
	}
	return marks
}

// meanWatts is unknown if any of the energy is.
func meanWatts(s *usage.Sums) (float64, bool) {
	const joulesPerKWh = 3.6e6
	known := s.Known(model.EnergyJoules) && s.Get(model.UnmeteredSeconds) == 0
	return s.KWh() * joulesPerKWh / s.Length().Seconds(), known
}

// topWatts returns a round number above the power of every cell.
func topWatts(tracks []track) float64 {
	const round = 50
	top := float64(round)
	for _, t := range tracks {
		for _, row := range t.rows {
			if watts, known := meanWatts(&row.Sums); known {
				top = max(top, math.Ceil(watts/round)*round)
			}
		}
	}
	return top
}

// shareOf returns a column's part of the time that a device was held, or else used.
func shareOf(c model.Column) func(*usage.Sums) (float64, bool) {
	return func(s *usage.Sums) (float64, bool) { return s.ShareOf(c), s.Known(c) }
}
