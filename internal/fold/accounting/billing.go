package accounting

import (
	"maps"
	"math"
	"slices"
	"time"

	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/model"
)

// A timeline lists, oldest first, the segments of a GPU's past that are not fully billed. They
// are kept because a claim can come late: a pod may wait for its name, or a hook's note for the driver.
type timeline []segment

type segment struct {
	model.Interval
	// Free is the fraction of the GPU that nobody has paid for.
	Free float64 `json:"free"`
}

const (
	// maxSegments limits a timeline. The oldest segments are dropped, and can no longer be billed.
	maxSegments = 8
	// negligible is above the rounding error of shares that add up to 1.
	negligible = 1e-9
)

// A claim asks to bill a row for a fraction of a GPU over an interval.
type claim struct {
	row *Row
	model.Interval
	part float64
}

// A bill divides one GPU's time.
type bill struct {
	// held are the allocations' spans. They are billed first.
	held []claim
	// used are the processes of all other workloads. They share what nobody holds.
	used []claim
	// reserved are the allocations over their whole lifetime, whether billed already or not.
	reserved []claim
	devices  map[model.DeviceID]*roster.Device
}

// bill adds each row's billed time, and returns the time that is still unbilled.
func (j *join) bill(unbilled map[string]timeline) map[string]timeline {
	left := map[string]timeline{}
	maps.Copy(left, unbilled)
	for _, device := range j.in.Devices {
		if device.MIG != nil {
			continue
		}
		past, seen := unbilled[device.GPU]
		fresh := segment{Interval: j.in.Interval, Free: 1}
		if !seen {
			fresh.From = 0 // a job may have held it before the driver first answered
		}
		left[device.GPU] = j.billOf(device.GPU).divide(append(slices.Clip(past), fresh))
	}
	return left
}

func (j *join) billOf(gpu string) *bill {
	b := &bill{devices: j.devices}
	for _, row := range j.byGPU[gpu] {
		for _, span := range row.spans {
			b.held = append(b.held, claim{row, span.Interval, span.Ratio})
			if span.Ended {
				b.reserved = append(b.reserved, claim{row, lifetime(span), span.Ratio})
			}
		}
		if a := row.Allocation; a != nil {
			b.reserved = append(b.reserved, claim{row, model.Interval{From: a.Since, To: j.in.To}, a.Ratio})
		}
		c := row.charge
		hasTime := c != nil && !c.Empty()
		if hasTime && !row.payer.isHolder() {
			b.used = append(b.used, claim{row, c.Interval, float64(c.Time) / float64(c.Length())})
		}
	}
	return b
}

// divide bills the claims piece by piece, and returns the rest of the timeline.
func (b *bill) divide(unbilled timeline) timeline {
	var bounds []time.Duration
	for _, c := range slices.Concat(b.held, b.used, b.reserved) {
		bounds = append(bounds, c.From, c.To)
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)

	rest := timeline{}
	for _, s := range unbilled {
		for _, piece := range split(s.Interval, bounds) {
			free := billClaims(during(b.held, piece), piece, s.Free)
			free = billClaims(b.unallocatedShares(piece), piece, free)
			rest = rest.plus(segment{Interval: piece, Free: free})
		}
	}
	return rest[max(len(rest)-maxSegments, 0):]
}

// split cuts an interval at the bounds, which are sorted.
func split(interval model.Interval, bounds []time.Duration) (pieces []model.Interval) {
	for _, bound := range bounds {
		if bound > interval.From && bound < interval.To {
			pieces = append(pieces, model.Interval{From: interval.From, To: bound})
			interval.From = bound
		}
	}
	return append(pieces, interval)
}

// during returns the claims that cover the whole piece.
func during(claims []claim, piece model.Interval) []claim {
	return slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return !c.Contains(piece) })
}

// unallocatedShares divides the unallocated part of each device equally among the workloads that use it.
func (b *bill) unallocatedShares(piece model.Interval) []claim {
	users := during(b.used, piece)
	counts := map[model.DeviceID]float64{}
	for _, c := range users {
		counts[c.row.Device]++
	}
	unheld := map[model.DeviceID]float64{}
	for device := range counts {
		unheld[device] = max(1-b.allocatedFraction(device, piece), 0)
	}
	for i := range users {
		device := users[i].row.Device
		users[i].part *= unheld[device] / counts[device]
	}
	return users
}

// allocatedFraction returns how much of a device is held, from 0 to 1 or more.
func (b *bill) allocatedFraction(device model.DeviceID, piece model.Interval) (part float64) {
	for _, c := range during(b.reserved, piece) {
		held := c.row.Device
		sizeKnown := b.devices[device] != nil && b.devices[device].Ratio > 0
		switch {
		case held == device && sizeKnown:
			part += c.part / b.devices[device].Ratio
		case held.Contains(device), device.Contains(held):
			part += c.part
		}
	}
	return part
}

// billClaims bills the claims for a piece of time. If they ask for more than is free, all are
// scaled down by the same factor. It returns the fraction that stays free.
func billClaims(claims []claim, piece model.Interval, free float64) float64 {
	var asked float64
	for _, c := range claims {
		asked += c.part
	}
	if asked == 0 || free < negligible || piece.Empty() {
		return free
	}
	scale := min(free/asked, 1)
	for _, c := range claims {
		c.row.add(piece, model.BilledSeconds, c.part*scale*piece.Length().Seconds())
	}
	return free - asked*scale
}

// plus appends a segment, unless it is fully billed. It merges it with the last one if that ends
// where it starts, and has the same free fraction.
func (t timeline) plus(s segment) timeline {
	if s.Free < negligible || s.Empty() {
		return t
	}
	if len(t) > 0 {
		last := &t[len(t)-1]
		if last.To == s.From && math.Abs(last.Free-s.Free) < negligible {
			last.To = s.To
			return t
		}
	}
	return append(t, s)
}
