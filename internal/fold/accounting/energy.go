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

// metered reports whether a row's energy in this cycle is known, even if it is 0.
func (j *join) metered(row *Row) bool {
	if row.charge != nil && row.charge.Energy > 0 {
		return true
	}
	rise := j.rise(row.Device.GPU)
	if rise == nil {
		return false
	}
	getsUnattributed := func(span *allocation.Span) bool { return !j.paidInterval(span, rise).Empty() }
	if slices.ContainsFunc(row.payer.spans, getsUnattributed) {
		return true
	}
	undivided := row.charge != nil && row.charge.Undivided
	return !undivided && rise.Length() <= ledger.LongInterval
}

// mayCatchUp reports whether a later cycle may still divide a GPU's energy of this one, as after a
// counter that failed for a cycle or two. It is also true for a card that has never had a counter.
func (j *join) mayCatchUp(gpu string) bool {
	if j.rise(gpu) != nil {
		return false
	}
	readAt := j.in.Ledger.Meters[gpu].CounterAt
	return readAt == 0 || j.in.To-readAt <= ledger.LongInterval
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
				held := j.paidInterval(span, rise)
				if held.Empty() {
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

// paidInterval returns the part of a rise whose unattributed energy goes to an allocation.
func (j *join) paidInterval(span *allocation.Span, rise *ledger.Rise) model.Interval {
	held := j.heldAlone(span, rise)
	// Over a long interval the power may have varied, so the energy cannot be divided by time.
	if rise.Length() > ledger.LongInterval && held != rise.Interval {
		return model.Interval{}
	}
	return held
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
