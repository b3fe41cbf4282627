package usage

import (
	"slices"
	"time"

	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
)

// unattributed gives the energy that no process was credited to whoever alone held the whole
// GPU, for as long as they did, and the rest to nobody.
func (b *book) unattributed(rise ledger.Rise) {
	device, left := b.device(rise.GPU, ""), Amounts{Held: rise.Unattributed}
	unheld := rise.To - rise.From
	for i := range b.in.Spans {
		s := &b.in.Spans[i]
		if left.Held == 0 || s.Device.GPU != rise.GPU || s.Ratio < 1 {
			continue
		}
		from, to := during(s, rise)
		if to <= from || b.shared(s, rise) {
			continue
		}
		amounts := Amounts{Held: left.cut(float64(to-from) / float64(max(unheld, 1))).Held, Metered: true}
		unheld -= to - from
		b.add(holder(s), b.device(rise.GPU, s.Device.Instance), from, to, amounts)
	}
	if left.Held > 0 {
		b.add(Owner{Kind: KindNone}, device, rise.From, rise.To, Amounts{Energy: left.Held, Metered: true})
	}
}

// during returns the part of a rise in which an allocation stood. The span's own bounds would not
// do: the counter is read at other moments, and not in every cycle.
func during(s *allocation.Span, rise ledger.Rise) (from, to time.Duration) {
	if s.Ended {
		return max(s.Since, rise.From), min(s.To, rise.To)
	}
	return max(s.Since, rise.From), rise.To
}

// shared reports whether anyone else held any of the GPU while s did.
func (b *book) shared(s *allocation.Span, rise ledger.Rise) bool {
	from, to := during(s, rise)
	for i := range b.in.Spans {
		if other := &b.in.Spans[i]; other != s && other.Device.GPU == rise.GPU {
			if otherFrom, otherTo := during(other, rise); max(from, otherFrom) < min(to, otherTo) {
				return true
			}
		}
	}
	return false
}

// An Xid is a number of errors on a device that are new in this cycle.
type Xid struct {
	GPU, Instance string
	// Workload is that of the process which the kernel named, if it is known.
	Workload *ledger.WorkloadKey
	Count    uint64
}

// count puts an Xid on one record: that of its process, else of the only workload on the device,
// else nobody's.
func (b *book) count(xid Xid) {
	type place struct {
		workload Owner
		instance string
	}
	var places []place
	consider := func(owner Owner, gpu, instance string) {
		p := place{owner.workload(), instance}
		if gpu != xid.GPU || xid.Instance != "" && instance != xid.Instance || len(places) > 1 || slices.Contains(places, p) {
			return
		}
		if xid.Workload == nil || charged(xid.Workload).workload() == p.workload {
			places = append(places, p)
		}
	}
	for i := range b.in.Spans {
		s := &b.in.Spans[i]
		consider(holder(s), s.Device.GPU, s.Device.Instance)
	}
	for i := range b.in.Charges {
		if c := &b.in.Charges[i]; !c.Waiting {
			consider(charged(&c.WorkloadKey), c.GPU, c.Instance)
		}
	}

	owner, instance := Owner{Kind: KindNone}, xid.Instance
	switch {
	case xid.Workload != nil:
		if owner = charged(xid.Workload); len(places) > 0 {
			instance = places[0].instance
		}
	case len(places) == 1:
		owner, instance = places[0].workload, places[0].instance
	}
	// Just before now, or at the stroke of an hour it would open a record of its own.
	b.add(owner, b.device(xid.GPU, instance), b.in.Now-time.Millisecond, b.in.Now, Amounts{Xids: xid.Count})
}
