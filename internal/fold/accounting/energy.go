package accounting

import (
	"math"
	"slices"

	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/model"
)

// rise returns the increase of a GPU's energy counter in this cycle, or nil.
func (j *join) rise(gpu string) *ledger.Rise {
	for i := range j.in.Ledger.Rises {
		if rise := &j.in.Ledger.Rises[i]; rise.GPU == gpu {
			return rise
		}
	}
	return nil
}

// metered reports whether a workload that got no energy in this cycle is known to have used none.
func (j *join) metered(gpu string) bool {
	rise := j.rise(gpu)
	return rise != nil && rise.Length() <= ledger.LongInterval
}

// counterFailed reports whether a row's energy for this time will never be known. A counter that fails
// for a cycle or two catches up. After minutes, nobody can tell who drew the energy, unless
// one workload had the GPU throughout.
func (j *join) counterFailed(row *Row) bool {
	meter := j.in.Ledger.Meters[row.Device.GPU]
	if rise := j.rise(row.Device.GPU); rise != nil {
		heldThroughout := func(span *allocation.Span) bool { return j.heldAlone(span, rise) == rise.Interval }
		return !slices.ContainsFunc(row.payer.spans, heldThroughout)
	}
	return meter.CounterAt > 0 && j.in.To-meter.CounterAt > ledger.LongInterval
}

// addUnattributedEnergy divides the energy that no process was credited with. A workload that held
// the whole GPU alone gets it for that time. The rest goes to the GPU's own row.
func (j *join) addUnattributedEnergy() {
	for i := range j.in.Ledger.Rises {
		rise := &j.in.Ledger.Rises[i]
		millijoules := rise.Unattributed
		timeLeft := rise.Length()
		for _, row := range j.byGPU[rise.GPU] {
			for _, span := range row.spans {
				held := j.heldAlone(span, rise)
				// Over a long interval the power may have varied, so the energy cannot be divided by time.
				tooLong := rise.Length() > ledger.LongInterval && held != rise.Interval
				if held.Empty() || tooLong {
					continue
				}
				share := min(uint64(float64(millijoules)*float64(held.Length())/float64(timeLeft)), millijoules)
				millijoules -= share
				timeLeft -= held.Length()
				row.add(held, model.HeldJoules, float64(share)/1000).Set(model.EnergyJoules, 0)
			}
		}
		j.deviceRow(model.DeviceID{GPU: rise.GPU}).add(rise.Interval, model.EnergyJoules, float64(millijoules)/1000)
	}
}

// heldAlone returns the part of a rise in which an allocation had the whole GPU. It is empty if
// anyone else held any of it meanwhile.
func (j *join) heldAlone(span *allocation.Span, rise *ledger.Rise) model.Interval {
	if span.Ratio < 1 {
		return model.Interval{}
	}
	held := lifetime(span).Intersect(rise.Interval)
	for _, row := range j.byGPU[rise.GPU] {
		for _, other := range row.spans {
			if other != span && !lifetime(other).Intersect(held).Empty() {
				return model.Interval{}
			}
		}
	}
	return held
}

// lifetime is the whole time of a span's allocation. The span's own bounds cannot be compared with
// a rise, because the driver is read at other moments.
func lifetime(span *allocation.Span) model.Interval {
	if span.Ended {
		return model.Interval{From: span.Since, To: span.To}
	}
	return model.Interval{From: span.Since, To: math.MaxInt64}
}
