package accounting

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A job that waits in a collective spins: it shows full utilization, and does nothing. These
// limits tell it from one that works. They are a heuristic, with no measured error rate.
const (
	// stallAfter leaves time for a checkpoint or a compilation, during which the other ranks look the same.
	stallAfter = 10 * time.Minute

	spinningPercent    = 95
	quietMemoryPercent = 5
	// lowPower and steadyPower are fractions of the power limit: the highest draw, and its widest range.
	lowPower    = 0.3
	steadyPower = 0.05
	// stillBytesPerSecond allows for the little that a waiting kernel polls over NVLink.
	stillBytesPerSecond = 100_000

	// longestUnseen is how long a stall is taken to last while no cycle confirms it.
	longestUnseen = 5 * time.Minute
)

// A stall is a time in which a workload has looked stalled. It is reported once it reaches stallAfter.
type stall struct {
	Workload model.Workload `json:"workload"`
	// Interval is from the first cycle that showed it to the last.
	model.Interval
	// Milliwatts holds the lowest and the highest draw of each GPU, by UUID.
	Milliwatts map[string][2]float64 `json:"milliwatts"`
}

// trackStalls gives each present workload the length of its stall, and adds the stalled time.
func (j *join) trackStalls(old []stall) (next []stall) {
	var order []model.Workload
	rowsOf := map[model.Workload][]*Row{}
	for _, row := range j.rows {
		if !row.Present() {
			continue
		}
		if rowsOf[row.ID()] == nil {
			order = append(order, row.ID())
		}
		rowsOf[row.ID()] = append(rowsOf[row.ID()], row)
	}
	earlier := map[model.Workload]stall{}
	for _, s := range old {
		if j.in.To-s.To <= longestUnseen {
			earlier[s.Workload] = s
		}
	}

	for _, id := range order {
		rows := rowsOf[id]
		before, continues := earlier[id]
		looksStalled, known := j.looksStalled(rows)
		switch {
		case !known && continues:
			next = append(next, before)
		case known && !looksStalled:
			addStallEntries(rows, stall{}, stall{})
		case known:
			now, steady := j.extend(before, rows)
			if !continues || !steady {
				before = stall{Workload: id, Interval: model.Interval{From: j.in.To}}
				now, _ = j.extend(before, rows)
			}
			addStallEntries(rows, before, now)
			next = append(next, now)
		}
	}
	return next
}

// looksStalled judges one cycle's readings of all the GPUs of a workload.
func (j *join) looksStalled(rows []*Row) (stalled, known bool) {
	allKnown := true
	anySpins := false
	for _, row := range rows {
		quiet, known := j.isQuiet(row.Device)
		if !known {
			allKnown = false
			continue
		}
		if !quiet {
			return false, true
		}
		// On a shared card, the utilization may be another workload's.
		works := row.charge != nil && row.charge.Live && row.charge.Activity != model.Idle
		utilization := j.devices[row.Device].Card.Readings[backend.GPUUtilization]
		anySpins = anySpins || (works && utilization.Value >= spinningPercent)
	}
	return anySpins, allKnown
}

// isQuiet reports whether a GPU moves no data and draws little power. Under MIG it is unknown.
func (j *join) isQuiet(id model.DeviceID) (quiet, known bool) {
	device := j.devices[id]
	if device == nil {
		return false, false
	}
	r := &device.Card.Readings
	for _, f := range []backend.Field{backend.GPUUtilization, backend.MemoryUtilization, backend.Power, backend.PowerLimit} {
		if !r[f].OK() {
			return false, false
		}
	}
	memoryQuiet := r[backend.MemoryUtilization].Value < quietMemoryPercent
	powerLow := r[backend.Power].Value < lowPower*r[backend.PowerLimit].Value
	if !memoryQuiet || !powerLow {
		return false, true
	}
	traffic := j.in.Traffic[id.GPU].All.Rate
	return traffic.Value < stillBytesPerSecond, !traffic.Status.Broken()
}

// extend returns the stall up to now, and whether the power has stayed steady in it.
func (j *join) extend(s stall, rows []*Row) (extended stall, steady bool) {
	extended = stall{Workload: s.Workload, Interval: model.Interval{From: s.From, To: j.in.To}, Milliwatts: map[string][2]float64{}}
	steady = true
	for _, row := range rows {
		r := &j.devices[row.Device].Card.Readings
		low := r[backend.Power].Value
		high := low
		if seen, ok := s.Milliwatts[row.Device.GPU]; ok {
			low = min(low, seen[0])
			high = max(high, seen[1])
		}
		extended.Milliwatts[row.Device.GPU] = [2]float64{low, high}
		steady = steady && high-low <= steadyPower*r[backend.PowerLimit].Value
	}
	return extended, steady
}

// addStallEntries adds the stalled time since the last cycle. A stall that has just reached
// stallAfter counts from its start.
func addStallEntries(rows []*Row, before, now stall) {
	gained := now.Interval
	if before.Length() >= stallAfter {
		gained.From = before.To
	}
	for _, row := range rows {
		if now.Length() < stallAfter {
			row.StalledSeconds = backend.Value(0)
			continue
		}
		row.StalledSeconds = backend.Value(now.Length().Seconds())
		part := 1.0
		if row.Allocation != nil && row.Allocation.Ratio > 0 {
			part = row.Allocation.Ratio
		}
		row.add(gained, model.StalledSeconds, gained.Length().Seconds()*part)
	}
}
