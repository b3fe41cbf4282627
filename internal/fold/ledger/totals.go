package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// Totals are the counters of a workload or a tenant.
type Totals struct {
	Energy uint64 `json:"energy,omitempty"`
	// Metered is set once any of its processes could be credited with energy.
	Metered bool `json:"metered,omitempty"`
	// Time is how long any of its processes was on a device, times the device's fraction of its
	// GPU, summed over devices.
	Time time.Duration `json:"time,omitempty"`
}

func (t *Totals) add(other Totals) {
	t.Energy += other.Energy
	t.Metered = t.Metered || other.Metered
	t.Time += other.Time
}

// TenantTotals are kept until reboot.
type TenantTotals struct {
	model.Tenant
	Totals
}

// A WorkloadKey names a workload on one GPU, by the labels of its series.
type WorkloadKey struct {
	GPU string `json:"gpu"`
	model.Workload
}

// WorkloadTotals are kept for the retention after the workload's last process.
type WorkloadTotals struct {
	WorkloadKey
	Totals
	EndedAt time.Duration `json:"ended_at,omitempty"`
	// Waiting is set while it is only a placeholder for processes that lack a name. It has no
	// totals then, and is dropped as soon as it ends.
	Waiting bool `json:"waiting,omitempty"`

	// Memory and SM are this cycle's sums over its processes. They are absent if any part is.
	Memory, SM backend.Reading `json:"-"`
	// Watts is the mean power that it was credited with in this cycle, if any.
	Watts backend.Reading `json:"-"`
}

// A totalsIndex finds the totals of a workload or tenant, and adds them if they are new.
type totalsIndex struct {
	*Ledger
	workloads map[WorkloadKey]int
	tenants   map[model.Tenant]int
}

func (l *Ledger) indexTotals() totalsIndex {
	index := totalsIndex{Ledger: l, workloads: map[WorkloadKey]int{}, tenants: map[model.Tenant]int{}}
	for i := range l.Workloads {
		index.workloads[l.Workloads[i].WorkloadKey] = i
	}
	for i := range l.Tenants {
		index.tenants[l.Tenants[i].Tenant] = i
	}
	return index
}

// workload returns an index into Workloads.
func (x totalsIndex) workload(key WorkloadKey) int {
	if _, ok := x.workloads[key]; !ok {
		x.workloads[key] = len(x.Workloads)
		x.Workloads = append(x.Workloads, WorkloadTotals{WorkloadKey: key, Waiting: true})
	}
	return x.workloads[key]
}

// tenant returns an index into Tenants.
func (x totalsIndex) tenant(tenant model.Tenant) int {
	tenant = LimitTenants(tenant, x.tenants)
	if _, ok := x.tenants[tenant]; !ok {
		x.tenants[tenant] = len(x.Tenants)
		x.Tenants = append(x.Tenants, TenantTotals{Tenant: tenant})
	}
	return x.tenants[tenant]
}

// LimitTenants returns the tenant, or OtherTenants if it is new and there is no room for it.
func LimitTenants(tenant model.Tenant, known map[model.Tenant]int) model.Tenant {
	if _, ok := known[tenant]; !ok && len(known) >= MaxTenants-1 {
		return model.Tenant{User: OtherTenants}
	}
	return tenant
}

// addReading adds a part to a total. The total is absent if any part is.
func addReading(total *backend.Reading, part backend.Reading) {
	total.Value += part.Value
	if !total.OK() || !part.OK() {
		*total = backend.Reading{}
	}
}
