package ledger

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// Totals are the counters of a workload or a tenant.
type Totals struct {
	Energy uint64 `json:"energy,omitempty"`
	// Metered is set once any of its processes could be credited with energy.
	Metered bool `json:"metered,omitempty"`
	// Time is how long any of its processes was on a GPU, summed over GPUs.
	Time time.Duration `json:"time,omitempty"`
}

// A TenantKey names whoever is billed.
type TenantKey struct {
	Namespace string `json:"namespace,omitempty"`
	User      string `json:"user,omitempty"`
}

// A Tenant has totals that stay until reboot.
type Tenant struct {
	TenantKey
	Totals
}

// A WorkloadKey names a workload on one GPU.
type WorkloadKey struct {
	GPU  string `json:"gpu"`
	Kind string `json:"kind,omitempty"`
	Name string `json:"name,omitempty"`
	TenantKey
}

// A Workload has totals that stay for the retention after its last process.
type Workload struct {
	WorkloadKey
	Totals
	EndedAt time.Duration `json:"ended_at,omitempty"`

	// Memory and SM are this cycle's sums over its processes. They are absent if any part is.
	Memory, SM backend.Reading `json:"-"`
}

func (p *Process) workloadKey() WorkloadKey {
	return WorkloadKey{GPU: p.GPU, Kind: p.Kind, Name: p.Workload, TenantKey: TenantKey{p.Namespace, p.User}}
}

// books finds the totals of a process, and opens them if need be.
type books struct {
	*Ledger
	workloads map[WorkloadKey]int
	tenants   map[TenantKey]int
	charges   map[int]int
}

func (l *Ledger) openBooks() books {
	b := books{l, make(map[WorkloadKey]int, len(l.Workloads)), make(map[TenantKey]int, len(l.Tenants)), map[int]int{}}
	for i := range l.Workloads {
		b.workloads[l.Workloads[i].WorkloadKey] = i
	}
	for i := range l.Tenants {
		b.tenants[l.Tenants[i].TenantKey] = i
	}
	return b
}

// of returns the positions of a process's workload and tenant.
func (b books) of(p *Process) (workload, tenant int) {
	key := p.workloadKey()
	workload, ok := b.workloads[key]
	if !ok {
		workload, b.workloads[key] = len(b.Workloads), len(b.Workloads)
		b.Workloads = append(b.Workloads, Workload{WorkloadKey: key})
	}
	tenant, ok = b.tenants[key.TenantKey]
	if !ok && len(b.Tenants) >= MaxTenants-1 {
		key.TenantKey = TenantKey{User: OtherTenants}
		tenant, ok = b.tenants[key.TenantKey]
	}
	if !ok {
		tenant, b.tenants[key.TenantKey] = len(b.Tenants), len(b.Tenants)
		b.Tenants = append(b.Tenants, Tenant{TenantKey: key.TenantKey})
	}
	return workload, tenant
}

// account divides each GPU's energy and time, and brings the totals up to date.
func (l *Ledger) account(in Input, opt Options) {
	b := l.openBooks()
	byGPU := map[string][]*Process{}
	for i := range l.Processes {
		byGPU[l.Processes[i].GPU] = append(byGPU[l.Processes[i].GPU], &l.Processes[i])
	}
	for i := range in.Devices {
		dev := &in.Devices[i]
		if !dev.Up() {
			continue
		}
		m := l.Meters[dev.UUID]
		first := len(l.Charges)
		rise, rose := m.settle(dev, byGPU[dev.UUID], opt.ExcludeShared, in.DateStepped, b.credit)
		b.countTime(&m, dev, byGPU[dev.UUID])
		if rose {
			l.Rises = append(l.Rises, rise)
		}
		for i := range l.Charges[first:] {
			c := &l.Charges[first+i]
			if c.From, c.To = dev.ReadAt-c.Time, dev.ReadAt; rose && rise.To > rise.From {
				c.Watts = backend.Value(float64(c.Energy) / 1000 / (rise.To - rise.From).Seconds())
			}
		}
		l.Meters[dev.UUID] = m
	}
	b.sumUsage(in)
	l.expireWorkloads(in.Now, opt.Retention)
}

// charge returns this cycle's charge of a process's workload.
func (b books) charge(p *Process) *Charge {
	w, _ := b.of(p)
	at, ok := b.charges[w]
	if !ok {
		at, b.charges[w] = len(b.Charges), len(b.Charges)
		b.Charges = append(b.Charges, Charge{WorkloadKey: p.workloadKey(), PodUID: p.PodUID})
	}
	return &b.Charges[at]
}

func (b books) credit(p *Process, millijoules uint64, measured bool) {
	if millijoules == 0 {
		return
	}
	c := b.charge(p)
	if c.Energy += millijoules; !measured {
		c.Apportioned += millijoules
	}
	w, t := b.of(p)
	for _, totals := range []*Totals{&b.Workloads[w].Totals, &b.Tenants[t].Totals} {
		totals.Energy += millijoules
		totals.Metered = true
	}
}

// countTime adds the time since the last complete list to each owner, once however many
// processes it has. A new process counts from its start, and an ended one up to its last sight.
func (b books) countTime(m *Meter, dev *backend.Device, processes []*Process) {
	if dev.ProcessStatus != backend.OK {
		return
	}
	length := max(dev.ReadAt-m.ListedAt, 0)
	if m.ListedAt == 0 {
		length = 0
	}
	m.ListedAt = dev.ReadAt

	workloads, tenants := map[int]time.Duration{}, map[int]time.Duration{}
	for _, p := range processes {
		if !p.Now.Listed {
			continue
		}
		span := length
		if !p.Timed && length > longInterval {
			span = 0 // it may have taken the GPU at any time
		} else if !p.Timed {
			span = min(p.age(dev.ReadAt), length)
		}
		p.Timed = true
		w, t := b.of(p)
		workloads[w], tenants[t] = max(workloads[w], span), max(tenants[t], span)
		b.charge(p).Time = workloads[w]
	}
	for w, span := range workloads {
		b.Workloads[w].Time += span
	}
	for t, span := range tenants {
		b.Tenants[t].Time += span
	}
}

// sumUsage sets the workloads' gauges, and ends those that have no live process.
func (b books) sumUsage(in Input) {
	add := func(sum *backend.Reading, part backend.Reading) {
		if sum.Value += part.Value; !part.OK() {
			sum.Status = backend.Failed
		}
	}
	complete := completeLists(in.Devices)
	live := make(map[int]bool, len(b.Workloads))
	for i := range b.Processes {
		p := &b.Processes[i]
		if !p.Live() {
			continue
		}
		at, t := b.of(p)
		w := &b.Workloads[at]
		if !live[at] {
			live[at], w.EndedAt, w.Memory, w.SM = true, 0, backend.Value(0), backend.Value(0)
			if !complete[p.GPU] {
				w.Memory, w.SM = backend.Reading{}, backend.Reading{}
			}
		}
		add(&w.Memory, p.Now.Memory)
		add(&w.SM, p.Now.SM)
		if b.Metered(p) {
			w.Metered, b.Tenants[t].Metered = true, true
		}
	}
	for i := range b.Workloads {
		if w := &b.Workloads[i]; !live[i] {
			now := max(in.Now, 1)
			w.EndedAt, w.Memory, w.SM = min(cmp.Or(w.EndedAt, now), now), backend.Value(0), backend.Value(0)
		}
	}
	for at, i := range b.charges {
		c, w := &b.Charges[i], &b.Workloads[at]
		c.Live, c.Memory, c.Utilization = live[at], w.Memory, w.SM
		switch c.Utilization.Value = min(w.SM.Value, 100) / 100; {
		case w.SM.Value > 0:
			c.Activity = Worked
		case !w.SM.OK():
			c.Activity = CannotTell
		}
	}
}

func (l *Ledger) expireWorkloads(now, retention time.Duration) {
	var ended []*Workload
	for i := range l.Workloads {
		if w := &l.Workloads[i]; w.EndedAt != 0 {
			ended = append(ended, w)
		}
	}
	slices.SortStableFunc(ended, func(a, b *Workload) int { return cmp.Compare(b.EndedAt, a.EndedAt) })
	for i, w := range ended {
		if i >= MaxEndedWorkloads || now-w.EndedAt >= retention {
			w.GPU = ""
		}
	}
	l.Workloads = slices.DeleteFunc(l.Workloads, func(w Workload) bool { return w.GPU == "" })
}
