package ledger

import (
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// An ownerOnDevice is a workload or a tenant on one device.
type ownerOnDevice struct {
	owner  int // index into Workloads or Tenants
	device model.DeviceID
}

// A recorder turns one cycle's claims into charges, and adds them to the totals.
type recorder struct {
	totalsIndex
	now time.Duration
	// chargeIndex has the index into Charges of each workload on each device.
	chargeIndex map[ownerOnDevice]int
	// chargePresence[i] holds the time spans of Charges[i].
	chargePresence []presence
	tenantPresence map[ownerOnDevice]*presence
	// live[i] is set if Workloads[i] has a live process.
	live []bool
}

// record makes this cycle's charges from the claims, and updates the totals.
func (l *Ledger) record(claims []claim, gpus map[string]*gpu, now time.Duration) {
	r := recorder{
		totalsIndex:    l.indexTotals(),
		now:            now,
		chargeIndex:    make(map[ownerOnDevice]int, len(l.Workloads)),
		chargePresence: make([]presence, 0, len(l.Workloads)),
		tenantPresence: map[ownerOnDevice]*presence{},
		live:           make([]bool, len(l.Workloads)+len(claims)),
	}
	l.Charges = make([]Charge, 0, len(l.Workloads))
	for i := range l.Workloads {
		l.Workloads[i].Watts = backend.Reading{}
	}
	for i := range claims {
		r.addClaim(&claims[i])
	}
	if slices.ContainsFunc(claims, func(c claim) bool { return !c.released.Empty() }) {
		r.markCountedTime(claims, gpus)
	}
	r.finishCharges()
	for key, spans := range r.tenantPresence {
		l.Tenants[key.owner].Time += spans.newTime()
	}
	r.markEndedWorkloads()
}

func (r *recorder) addClaim(c *claim) {
	endedEarlier := !c.Live() && c.EndedAt < r.now
	owedNothing := c.energy == 0 && c.span.Empty() && !c.releasesBacklog()
	if endedEarlier && owedNothing {
		return
	}
	workload := r.workload(c.workloadKey())
	if !c.Waiting() {
		r.Workloads[workload].Waiting = false
	}
	if c.Live() {
		r.addGauges(workload, c)
	}
	if c.gpu == nil && !c.releasesBacklog() {
		return
	}

	charge := r.charge(workload, c)
	r.Charges[charge].addGauges(c)
	if c.Waiting() {
		c.addToBacklog()
		return
	}
	r.addCounters(workload, charge, c)
}

// addCounters credits a claim's energy and time to its process, charge, workload and tenant.
func (r *recorder) addCounters(workload, chargeIndex int, c *claim) {
	energy, apportioned := c.energyDue()
	span := c.span.Join(c.released.Interval)

	c.Energy += energy
	c.Apportioned += apportioned

	charge := &r.Charges[chargeIndex]
	charge.Waiting = false
	charge.Energy += energy
	charge.Apportioned += apportioned
	charge.Interval = charge.Join(span)
	r.chargePresence[chargeIndex].add(span, c.instance.Ratio)

	totals := Totals{Energy: energy, Metered: energy > 0 || r.Metered(c.Process)}
	r.Workloads[workload].add(totals)

	tenant := r.tenant(r.Workloads[workload].Tenant)
	r.Tenants[tenant].add(totals)
	key := ownerOnDevice{tenant, c.device()}
	if r.tenantPresence[key] == nil {
		r.tenantPresence[key] = &presence{}
	}
	r.tenantPresence[key].add(span, c.instance.Ratio)
}

// charge returns the index of a workload's charge for the claim's device, and adds it if it is new.
func (r *recorder) charge(workload int, c *claim) int {
	key := ownerOnDevice{workload, c.device()}
	if index, ok := r.chargeIndex[key]; ok {
		return index
	}
	now := r.now
	if c.gpu != nil {
		now = c.gpu.ReadAt
	}
	index := len(r.Charges)
	r.chargeIndex[key] = index
	r.chargePresence = append(r.chargePresence, presence{})
	r.Charges = append(r.Charges, Charge{
		Workload:    c.AsWorkload(),
		Device:      c.device(),
		Waiting:     true,
		Interval:    model.Interval{From: now, To: now},
		Utilization: backend.Value(0),
		Memory:      backend.Value(0),
	})
	return index
}

// addGauges adds a live process's memory and utilization to its workload.
func (r *recorder) addGauges(workload int, c *claim) {
	w := &r.Workloads[workload]
	if !r.live[workload] {
		r.live[workload] = true
		w.EndedAt = 0
		w.Memory = backend.Value(0)
		w.SM = backend.Value(0)
	}
	addReading(&w.Memory, c.memory())
	addReading(&w.SM, c.Now.SM)
	if !c.listComplete() {
		w.SM = backend.Reading{}
	}
}

// finishCharges sets what depends on all of a charge's claims, and adds it to the workload.
func (r *recorder) finishCharges() {
	for key, i := range r.chargeIndex {
		charge := &r.Charges[i]
		charge.Time = r.chargePresence[i].newTime()
		charge.Utilization.Value = min(charge.Utilization.Value, 1)
		if !charge.Live {
			// Its samples are a mean over the whole interval, of which it ran only a part.
			charge.Utilization = backend.Reading{}
		}
		w := &r.Workloads[key.owner]
		w.Time += charge.Time
		if charge.Watts.OK() {
			w.Watts = backend.Value(w.Watts.Value + charge.Watts.Value)
		}
	}
}

// markEndedWorkloads gives each workload without a live process an end time and zero gauges.
func (r *recorder) markEndedWorkloads() {
	for i := range r.Workloads {
		if r.live[i] {
			continue
		}
		w := &r.Workloads[i]
		if w.EndedAt == 0 || w.EndedAt > r.now {
			w.EndedAt = nonZero(r.now)
		}
		w.Memory = backend.Value(0)
		w.SM = backend.Value(0)
		if w.Metered && !w.Watts.OK() {
			w.Watts = backend.Value(0)
		}
	}
}

// markCountedTime keeps a released backlog from counting time twice: its owner may have had
// another process on the device meanwhile, whose time earlier cycles counted. We know when that
// process started but not when it first used the GPU, so all time since its start is left out.
func (r *recorder) markCountedTime(claims []claim, gpus map[string]*gpu) {
	uncounted := map[*Process]bool{}
	for i := range claims {
		c := &claims[i]
		if c.releasesBacklog() || c.newlyListed {
			uncounted[c.Process] = true
		}
	}
	for i := range r.Processes {
		p := &r.Processes[i]
		if p.Waiting() || uncounted[p] {
			continue
		}
		counted := model.Interval{From: p.startedAt(), To: r.Meters[p.GPU].ListedAt}
		if g := gpus[p.GPU]; g != nil {
			counted.To = g.previouslyListedAt
		}
		if !p.Live() {
			counted.To = min(counted.To, p.EndedAt)
		}
		for _, instance := range p.devices(gpus[p.GPU]) {
			r.markCounted(p.workloadKey(), model.DeviceID{GPU: p.GPU, Instance: instance.ID}, counted)
		}
	}
}

// markCounted marks a span as counted for a workload and its tenant, if they are on the device.
func (r *recorder) markCounted(key WorkloadKey, device model.DeviceID, span model.Interval) {
	if workload, ok := r.workloads[key]; ok {
		if i, ok := r.chargeIndex[ownerOnDevice{workload, device}]; ok {
			r.chargePresence[i].markCounted(span)
		}
	}
	if tenant, ok := r.tenants[key.Tenant]; ok {
		if spans := r.tenantPresence[ownerOnDevice{tenant, device}]; spans != nil {
			spans.markCounted(span)
		}
	}
}
