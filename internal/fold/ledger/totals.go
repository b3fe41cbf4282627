package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
)

// Totals are the counters of a workload or a tenant.
type Totals struct {
	Energy uint64 `json:"energy,omitempty"`
	// Metered is set once any of its processes could be credited with energy.
	Metered bool `json:"metered,omitempty"`
	// Time is how long any of its processes was on a device, times the device's part of its
	// GPU, summed over devices.
	Time time.Duration `json:"time,omitempty"`
}

func (t *Totals) add(other Totals) {
	t.Energy, t.Metered, t.Time = t.Energy+other.Energy, t.Metered || other.Metered, t.Time+other.Time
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
	// Waiting is set while it only stands in for processes that lack a name. It has no totals
	// then, and goes without a trace.
	Waiting bool `json:"waiting,omitempty"`

	// Memory and SM are this cycle's sums over its processes. They are absent if any part is.
	Memory, SM backend.Reading `json:"-"`
}

// accounts finds the totals of a process, and opens them if need be.
type accounts struct {
	*Ledger
	workloads map[WorkloadKey]int
	tenants   map[TenantKey]int
}

func (l *Ledger) accounts() accounts {
	a := accounts{l, make(map[WorkloadKey]int, len(l.Workloads)), make(map[TenantKey]int, len(l.Tenants))}
	for i := range l.Workloads {
		a.workloads[l.Workloads[i].WorkloadKey] = i
	}
	for i := range l.Tenants {
		a.tenants[l.Tenants[i].TenantKey] = i
	}
	return a
}

// workload returns a position in Workloads.
func (a accounts) workload(key WorkloadKey) int {
	at, ok := a.workloads[key]
	if !ok {
		at, a.workloads[key] = len(a.Workloads), len(a.Workloads)
		a.Workloads = append(a.Workloads, Workload{WorkloadKey: key, Waiting: true})
	}
	return at
}

// tenant returns a position in Tenants.
func (a accounts) tenant(key TenantKey) int {
	at, ok := a.tenants[key]
	if !ok && len(a.Tenants) >= MaxTenants-1 {
		key = TenantKey{User: OtherTenants}
		at, ok = a.tenants[key]
	}
	if !ok {
		at, a.tenants[key] = len(a.Tenants), len(a.Tenants)
		a.Tenants = append(a.Tenants, Tenant{TenantKey: key})
	}
	return at
}

// sum adds a part to a sum, which is absent if any part is.
func sum(total *backend.Reading, part backend.Reading) {
	total.Value += part.Value
	if !total.OK() || !part.OK() {
		*total = backend.Reading{}
	}
}
