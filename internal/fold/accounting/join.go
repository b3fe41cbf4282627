package accounting

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/model"
)

const (
	// keepEndedFor is how long an ended process stays in its row. A fault often ends a process, and
	// the fault's event should name it.
	keepEndedFor = 15 * time.Second
	// LastChargeWait is how long after the end of an allocation its last charge may come.
	LastChargeWait = 90 * time.Second
)

// A join builds the rows of one cycle.
type join struct {
	in   *Input
	rows []*Row

	byKey   map[rowKey]*Row
	byGPU   map[string][]*Row
	devices map[model.DeviceID]*roster.Device
	// payers holds the pods and jobs of this cycle, under each name that their processes may have.
	payers map[alias][]model.Workload
	recent []recentJob
}

type rowKey struct {
	workload model.Workload
	device   model.DeviceID
}

// An alias is a pod's UID or name, or a job's id or SLUID.
type alias struct{ kind, namespace, name string }

type recentJob struct {
	model.Workload
	SLUID  string        `json:"sluid,omitzero"`
	SeenAt time.Duration `json:"seen_at"`
}

func newJoin(old State, in *Input) *join {
	j := &join{
		in:      in,
		byKey:   map[rowKey]*Row{},
		byGPU:   map[string][]*Row{},
		devices: map[model.DeviceID]*roster.Device{},
		payers:  map[alias][]model.Workload{},
		recent:  old.RecentJobs,
	}
	for i := range in.Devices {
		j.devices[in.Devices[i].DeviceID] = &in.Devices[i]
	}
	return j
}

// row returns the row of a workload on a device, and adds it if it is new.
func (j *join) row(w model.Workload, device model.DeviceID) *Row {
	key := rowKey{w.ID(), device}
	if row := j.byKey[key]; row != nil {
		row.User = cmp.Or(row.User, w.User) // a pod's user is known only from its processes
		return row
	}
	row := &Row{Workload: w, Device: device}
	row.payer = row
	if card := j.byKey[rowKey{w.ID(), device.Card()}]; card != nil && card.isHolder() {
		row.payer = card
	}
	j.rows = append(j.rows, row)
	j.byKey[key] = row
	j.byGPU[device.GPU] = append(j.byGPU[device.GPU], row)
	return row
}

// deviceRow returns the row of the GPU itself, or of one of its instances.
func (j *join) deviceRow(device model.DeviceID) *Row {
	return j.row(model.Workload{Kind: model.KindNone}, device)
}

// isHolder reports whether the row holds a known part of its device, or did in this cycle.
func (r *Row) isHolder() bool {
	if r.Allocation != nil && r.Allocation.Ratio > 0 {
		return true
	}
	return slices.ContainsFunc(r.spans, func(s *allocation.Span) bool { return s.Ratio > 0 })
}

func (j *join) addAllocations() {
	for i := range j.in.Allocations.Spans {
		span := &j.in.Allocations.Spans[i]
		j.addPayer(span.Workload, span.SLUID)
		row := j.row(span.Workload, span.Device)
		row.spans = append(row.spans, span)
		row.Ended = span.Ended
	}
	for i := range j.in.Allocations.Current {
		a := &j.in.Allocations.Current[i]
		j.addPayer(a.Workload, a.SLUID)
		row := j.row(a.Workload, a.Device)
		row.Workload = a.Workload
		row.Allocation = a
		row.Ended = false
	}
}

func (j *join) addPayer(w model.Workload, sluid string) {
	aliases := []alias{{w.Kind, w.Namespace, w.Name}}
	if w.PodUID != "" {
		aliases = []alias{{w.Kind, "", w.PodUID}}
	}
	if sluid != "" {
		aliases = append(aliases, alias{w.Kind, "", sluid})
	}
	for _, a := range aliases {
		if !slices.Contains(j.payers[a], w) {
			j.payers[a] = append(j.payers[a], w)
		}
	}
}

// payerOf returns the workload that pays for a process. A pod or job has one payer, whoever its
// processes run as. In a container or a unit, each user pays for their own.
func (j *join) payerOf(w model.Workload, live bool) model.Workload {
	if w.Kind != model.KindPod && !model.IsJob(w.Kind) {
		return w
	}
	candidates := j.payers[alias{w.Kind, "", w.PodUID}]
	if len(candidates) == 0 {
		candidates = j.payers[alias{w.Kind, w.Namespace, w.Name}]
	}
	// There are several if a job's id was reused. Prefer the one with the same user, then the latest.
	if at := slices.IndexFunc(candidates, func(c model.Workload) bool { return c.User == w.User }); at >= 0 {
		return candidates[at]
	}
	if len(candidates) > 0 {
		return withProcessNames(candidates[len(candidates)-1], w)
	}
	for _, job := range slices.Backward(j.recent) {
		sameJob := job.Kind == w.Kind && (job.Name == w.Name || job.SLUID == w.Name)
		if sameJob && (job.User == w.User || !live) {
			return job.Workload
		}
	}
	j.addPayer(w, "")
	return w
}

// withProcessNames fills in a pod's user and name from its process, if kubelet did not give them.
func withProcessNames(payer, process model.Workload) model.Workload {
	if payer.Kind != model.KindPod {
		return payer
	}
	payer.User = cmp.Or(payer.User, process.User)
	if payer.Namespace == "" {
		payer.Namespace = process.Namespace
		payer.Name = process.Name
	}
	return payer
}

func (j *join) addProcesses() {
	for i := range j.in.Ledger.Processes {
		p := &j.in.Ledger.Processes[i]
		if !p.Live() && j.in.To-p.EndedAt >= keepEndedFor {
			continue
		}
		payer := j.payerOf(p.AsWorkload(), p.Live())
		instances := p.Instances
		if len(instances) == 0 {
			instances = []ledger.Instance{{}}
		}
		for _, instance := range instances {
			row := j.row(payer, model.DeviceID{GPU: p.GPU, Instance: instance.ID})
			row.Processes = append(row.Processes, p)
		}
	}
}

func (j *join) addCharges() {
	joules := map[ledger.WorkloadKey]float64{}
	for i := range j.in.Ledger.Workloads {
		if w := &j.in.Ledger.Workloads[i]; w.Metered {
			joules[w.WorkloadKey] = float64(w.Energy) / 1000
		}
	}
	for _, charge := range j.in.Ledger.Charges {
		row := j.row(j.payerOf(charge.Workload, charge.Live), charge.Device)
		row.addCharge(charge)
		key := ledger.KeyOf(charge.Device.GPU, charge.Workload)
		if total, metered := joules[key]; metered && charge.Live {
			row.Joules = backend.Value(row.Joules.Value + total)
			delete(joules, key)
		}
	}
	for _, row := range j.rows {
		if row.charge != nil && row.charge.Live {
			row.Utilization = row.charge.Utilization
			row.Memory = row.charge.Memory
			row.Watts = row.charge.Watts
		}
	}
}

// addCharge adds up the charges of a pod or job whose processes run as several users.
func (r *Row) addCharge(c ledger.Charge) {
	if r.charge == nil {
		r.charge = &c
		return
	}
	sum := r.charge
	sum.Live = sum.Live || c.Live
	sum.Waiting = sum.Waiting && c.Waiting
	sum.Interval = sum.Join(c.Interval)
	sum.Time = max(sum.Time, c.Time)
	sum.Energy += c.Energy
	sum.Apportioned += c.Apportioned
	sum.Undivided = sum.Undivided || c.Undivided
	sum.Activity = max(sum.Activity, c.Activity)
	sum.Utilization = plus(sum.Utilization, c.Utilization)
	sum.Utilization.Value = min(sum.Utilization.Value, 1)
	sum.Memory = plus(sum.Memory, c.Memory)
	sum.Watts = plus(sum.Watts, c.Watts)
}

// plus returns the sum, which is absent if either part is.
func plus(a, b backend.Reading) backend.Reading {
	if !a.OK() || !b.OK() {
		return backend.Reading{}
	}
	return backend.Value(a.Value + b.Value)
}

// recentJobs returns the jobs that were seen within LastChargeWait, with those of this cycle last.
func (j *join) recentJobs() []recentJob {
	var present []recentJob
	seen := map[model.Workload]bool{}
	for _, row := range j.rows {
		active := row.Present() || len(row.spans) > 0
		if !model.IsJob(row.Kind) || !active || seen[row.ID()] {
			continue
		}
		seen[row.ID()] = true
		job := recentJob{Workload: row.Workload, SeenAt: j.in.To}
		if len(row.spans) > 0 {
			job.SLUID = row.spans[0].SLUID
		}
		present = append(present, job)
	}
	earlier := slices.DeleteFunc(slices.Clone(j.recent), func(job recentJob) bool {
		return seen[job.ID()] || j.in.To-job.SeenAt > LastChargeWait
	})
	return append(earlier, present...)
}
