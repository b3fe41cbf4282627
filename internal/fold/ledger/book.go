package ledger

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A place is an owner, by its position in Workloads or Tenants, on one device.
type place struct {
	owner         int
	gpu, instance string
}

// A booking turns one cycle's claims into charges and totals.
type booking struct {
	totalsIndex
	// charges holds positions in Charges. The same position in stays has the charge's time.
	charges     map[place]int
	stays       []stay
	tenantStays map[place]*stay
	// live tells, by their positions, the workloads with a live process.
	live []bool
}

func (l *Ledger) book(claims []claim, gpus map[string]*gpu, now time.Duration) {
	b := booking{totalsIndex: l.indexTotals(), charges: make(map[place]int, len(l.Workloads)), tenantStays: map[place]*stay{}}
	l.Charges, b.stays = make([]Charge, 0, len(l.Workloads)), make([]stay, 0, len(l.Workloads))
	b.live = make([]bool, len(l.Workloads)+len(claims))
	for i := range l.Workloads {
		l.Workloads[i].Watts = backend.Reading{}
	}
	for i := range claims {
		b.add(&claims[i], now)
	}
	if slices.ContainsFunc(claims, func(c claim) bool { return !c.late.Empty() }) {
		b.noteCounted(claims, gpus)
	}

	for at, i := range b.charges {
		charge := &l.Charges[i]
		charge.Time = b.stays[i].time()
		charge.Utilization.Value = min(charge.Utilization.Value, 1)
		if !charge.Live {
			charge.Utilization = backend.Reading{} // its samples are a mean over more than its time
		}
		w := &l.Workloads[at.owner]
		w.Time += charge.Time
		if charge.Watts.OK() {
			w.Watts = backend.Value(w.Watts.Value + charge.Watts.Value)
		}
	}
	for at, stay := range b.tenantStays {
		l.Tenants[at.owner].Time += stay.time()
	}
	for i := range l.Workloads {
		if w := &l.Workloads[i]; !b.live[i] {
			w.EndedAt = max(min(cmp.Or(w.EndedAt, now), now), 1)
			w.Memory, w.SM = backend.Value(0), backend.Value(0)
			if w.Metered && !w.Watts.OK() {
				w.Watts = backend.Value(0)
			}
		}
	}
}

// add books one claim.
func (b *booking) add(c *claim, now time.Duration) {
	if !c.Live() && c.energy == 0 && c.span.Empty() && c.late.Since == 0 && c.EndedAt < now {
		return
	}
	at := b.workload(c.workloadKey())
	w := &b.Workloads[at]
	w.Waiting = w.Waiting && c.Waiting()
	if c.Live() {
		b.addGauges(at, c)
	}
	if c.gpu == nil && c.late.Since == 0 {
		return
	}
	i := b.charge(at, c, now)
	charge := &b.Charges[i]
	charge.note(c)
	if c.credited && c.gpu.length > 0 {
		charge.Watts = backend.Value(charge.Watts.Value + float64(c.energy)/1000/c.gpu.length.Seconds())
	}

	energy, apportioned := c.energy+c.late.Energy, c.late.Apportioned
	if !c.measured {
		apportioned += c.energy
	}
	if c.Waiting() {
		c.Backlog = Backlog{c.Backlog.Since, c.Backlog.Join(c.span), c.Backlog.Energy + energy, c.Backlog.Apportioned + apportioned}
		return
	}
	tenant := b.tenant(w.Tenant)
	totals := Totals{Energy: energy, Metered: energy > 0 || b.Metered(c.Process)}
	w.add(totals)
	b.Tenants[tenant].add(totals)
	c.Energy, c.Apportioned = c.Energy+energy, c.Apportioned+apportioned
	charge.Energy, charge.Apportioned, charge.Waiting = charge.Energy+energy, charge.Apportioned+apportioned, false

	span := c.span.Join(c.late.Interval)
	charge.Interval = charge.Join(span)
	key := place{tenant, c.GPU, c.on.ID}
	if b.tenantStays[key] == nil {
		b.tenantStays[key] = &stay{}
	}
	b.tenantStays[key].add(span, c.on.Ratio)
	b.stays[i].add(span, c.on.Ratio)
}

// charge returns the position of a workload's charge for the claim's device.
func (b *booking) charge(workload int, c *claim, now time.Duration) int {
	key := place{workload, c.GPU, c.on.ID}
	at, ok := b.charges[key]
	if !ok {
		if c.gpu != nil {
			now = c.gpu.ReadAt
		}
		at, b.charges[key], b.stays = len(b.Charges), len(b.Charges), append(b.stays, stay{})
		b.Charges = append(b.Charges, Charge{
			Workload: c.AsWorkload(), Device: model.DeviceID{GPU: c.GPU, Instance: c.on.ID}, Waiting: true,
			Interval: model.Interval{From: now, To: now}, Utilization: backend.Value(0), Memory: backend.Value(0),
		})
	}
	return at
}

func (b *booking) addGauges(workload int, c *claim) {
	w := &b.Workloads[workload]
	if !b.live[workload] {
		b.live[workload], w.EndedAt, w.Memory, w.SM = true, 0, backend.Value(0), backend.Value(0)
	}
	sum(&w.Memory, c.memory())
	sum(&w.SM, c.Now.SM)
	if !c.complete() {
		w.SM = backend.Reading{}
	}
}

// noteCounted keeps a backlog from counting again the time in which its owner had another
// process on the device. The ledger knows when that started, not when it took the GPU.
func (b *booking) noteCounted(claims []claim, gpus map[string]*gpu) {
	uncounted := map[*Process]bool{}
	for i := range claims {
		if c := &claims[i]; c.late.Since != 0 || c.fresh {
			uncounted[c.Process] = true
		}
	}
	for i := range b.Processes {
		p := &b.Processes[i]
		if p.Waiting() || uncounted[p] {
			continue
		}
		span := model.Interval{From: p.started(), To: b.Meters[p.GPU].ListedAt}
		if g := gpus[p.GPU]; g != nil {
			span.To = g.countedTo
		}
		if !p.Live() {
			span.To = min(span.To, p.EndedAt)
		}
		workload, hasWorkload := b.workloads[p.workloadKey()]
		tenant, hasTenant := b.tenants[p.workloadKey().Tenant]
		for _, on := range p.devices(gpus[p.GPU]) {
			if at, ok := b.charges[place{workload, p.GPU, on.ID}]; ok && hasWorkload {
				b.stays[at].counted = append(b.stays[at].counted, span)
			}
			if stay := b.tenantStays[place{tenant, p.GPU, on.ID}]; stay != nil && hasTenant {
				stay.counted = append(stay.counted, span)
			}
		}
	}
}
