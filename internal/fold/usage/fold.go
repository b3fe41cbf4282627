package usage

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
)

// Bounds of the state.
const (
	// MaxQuiet is how many records stay open in case their workload comes back within the hour.
	MaxQuiet = 256
	// MaxClosed is how many records wait for a folder that cannot be written.
	MaxClosed = 50_000
	// lingering is how long the record of an allocation that has ended waits for its last charge.
	lingering = 90 * time.Second
)

// Input is what the other steps made of one cycle.
type Input struct {
	// Now is on the boot clock, and Date is the same moment.
	Now          time.Duration
	Date         time.Time
	Host, BootID string
	GPUs         []backend.Identity

	Charges []ledger.Charge
	Rises   []ledger.Rise
	Spans   []allocation.Span
	Xids    []Xid
}

// Fold returns the state after a cycle, and leaves the old one as it is.
func Fold(old State, in *Input) State {
	old.Open, old.Closed, old.Devices = slices.Clone(old.Open), slices.Clip(old.Closed), slices.Clip(old.Devices)
	b := newBook(old, in)
	if b.Stream == "" {
		// Not the boot's id alone: a state can be lost within a boot, and its numbers start again.
		sum := fnv.New64a()
		fmt.Fprintln(sum, in.BootID, in.Host, in.Now, in.Date.UnixNano())
		b.Stream = fmt.Sprintf("%016x", sum.Sum64())
	}

	metered := make(map[string]bool, len(in.Rises))
	for _, rise := range in.Rises {
		metered[rise.GPU] = true
	}
	for i := range in.Spans {
		b.allocate(&in.Spans[i], metered[in.Spans[i].Device.GPU])
	}
	charges := joinCharges(in.Charges)
	dropOwnersTime(charges, in.Spans)
	for i := range charges {
		b.charge(&charges[i], metered[charges[i].GPU])
	}
	for _, rise := range in.Rises {
		b.unattributed(rise)
	}
	for _, xid := range in.Xids {
		b.count(xid)
	}
	b.close()
	return b.State
}

func holder(s *allocation.Span) Owner {
	return Owner{s.Kind, s.Workload, s.Namespace, s.User, s.Account}
}

func charged(w *ledger.WorkloadKey) Owner {
	return Owner{Kind: w.Kind, Workload: w.Name, Namespace: w.Namespace, User: w.User}
}

func scale(d time.Duration, ratio float64) time.Duration { return time.Duration(float64(d) * ratio) }

func (b *book) allocate(s *allocation.Span, metered bool) {
	owner, device := holder(s), b.device(s.Device.GPU, s.Device.Instance)
	b.rename(s.PodUID, owner, device)
	b.learn(owner)
	if s.To <= s.From && !s.Ended {
		return
	}
	amounts := Amounts{Allocated: scale(s.To-s.From, s.Ratio), Idle: scale(s.Idle, s.Ratio), Metered: metered}
	b.add(owner, device, s.From, s.To, amounts).Ended = s.Ended
}

func (b *book) charge(c *ledger.Charge, metered bool) {
	amounts := Amounts{Time: c.Time, Energy: c.Energy, Apportioned: c.Apportioned, Metered: metered || c.Energy > 0}
	if c.Utilization.OK() {
		amounts.Sampled, amounts.Busy = c.Time, scale(c.Time, min(c.Utilization.Value, 1))
	}
	if c.Memory.OK() {
		amounts.Memory = uint64(c.Memory.Value)
	}
	owner, instance := charged(&c.WorkloadKey), c.Instance
	// Whoever holds a whole partitioned card has one record of it, or would pay for the card and its instances.
	if instance != "" {
		if i, ok := b.at[key{owner.workload(), b.device(c.GPU, ""), floor(b.date(c.From), hour)}]; ok && b.Open[i].Allocated > 0 {
			instance = ""
		}
	}
	b.add(owner, b.device(c.GPU, instance), c.From, c.To, amounts)
}

// close moves on the records that got nothing in this cycle, and can expect no more.
func (b *book) close() {
	var quiet []int
	done := make([]bool, len(b.Open))
	now, thisHour := int64(b.in.Now/time.Second), floor(b.date(b.in.Now), hour)
	for i := range b.Open {
		switch d := &b.Open[i]; {
		case b.changed[i]:
		case floor(d.Start, hour) != thisHour || d.Ended && now-d.ChangedAt >= int64(lingering/time.Second):
			done[i] = true
		default:
			quiet = append(quiet, i)
		}
	}
	if len(quiet) > MaxQuiet {
		slices.SortStableFunc(quiet, func(i, j int) int { return cmp.Compare(b.Open[j].ChangedAt, b.Open[i].ChangedAt) })
		for _, i := range quiet[MaxQuiet:] {
			done[i] = true
		}
	}

	open := b.Open[:0]
	for i, d := range b.Open {
		switch {
		case !done[i]:
			open = append(open, d)
		case len(b.Closed) < MaxClosed:
			b.Closed = append(b.Closed, d)
		default:
			b.Dropped++
		}
	}
	b.Open = open
}
