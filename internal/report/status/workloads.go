package status

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
)

// A holder is a workload on a device, whatever users its processes have.
type holder struct {
	roster.DeviceID
	kind, name, namespace string
}

// rows joins the processes, their charges and the allocations.
type rows struct {
	gpus     map[string]*backend.Device
	list     []*Workload
	byHolder map[holder][]*Workload
}

// workloads lists those that have a process or an allocation now, by device, the holders first.
func workloads(v *fold.View, accounts bool) []Workload {
	rs := &rows{gpus: v.GPUsByUUID(), byHolder: map[holder][]*Workload{}}
	rs.addProcesses(&v.Ledger)
	rs.addCharges(&v.Ledger, accounts)
	for _, a := range v.Allocations.Current {
		h := holder{a.Device, a.Kind, a.Workload, a.Namespace}
		if len(rs.byHolder[h]) == 0 {
			rs.of(h, a.User)
		}
		for _, w := range rs.byHolder[h] {
			if w.Account = a.Account; a.Ratio > 0 {
				w.Allocated = new(a.Ratio)
			}
			if a.IdleKnown && accounts {
				w.Idle = new(a.Idle.Seconds())
			}
		}
	}

	list := make([]Workload, 0, len(rs.list))
	for _, w := range rs.list {
		list = append(list, *w)
	}
	size := func(v *float64) float64 { return *cmp.Or(v, new(float64)) }
	slices.SortStableFunc(list, func(a, b Workload) int {
		return cmp.Or(a.Index-b.Index, len(a.Instance)-len(b.Instance), cmp.Compare(a.Instance, b.Instance),
			cmp.Compare(size(b.Allocated), size(a.Allocated)), cmp.Compare(size(b.Memory), size(a.Memory)))
	})
	return list
}

// of returns a row, which is new if need be. That of a GPU which the view lacks is not listed.
func (rs *rows) of(h holder, user string) *Workload {
	if i := slices.IndexFunc(rs.byHolder[h], func(w *Workload) bool { return w.User == user }); i >= 0 {
		return rs.byHolder[h][i]
	}
	w := &Workload{UUID: h.GPU, Instance: h.Instance, Kind: h.kind, Name: h.name, Namespace: h.namespace, User: user, Processes: []Process{}}
	if gpu := rs.gpus[h.GPU]; gpu != nil {
		w.Index = gpu.Index
		rs.list, rs.byHolder[h] = append(rs.list, w), append(rs.byHolder[h], w)
	}
	return w
}

func (rs *rows) addProcesses(l *ledger.Ledger) {
	for i := range l.Processes {
		p := &l.Processes[i]
		on := p.Instances
		if !p.Live() {
			continue
		} else if len(on) == 0 {
			on = []ledger.Instance{{}}
		}
		for _, instance := range on {
			w := rs.of(holder{roster.DeviceID{GPU: p.GPU, Instance: instance.ID}, p.Kind, p.Workload, p.Namespace}, p.User)
			w.Processes = append(w.Processes, Process{p.PID, p.Name})
		}
	}
}

func (rs *rows) addCharges(l *ledger.Ledger, accounts bool) {
	joules := map[ledger.WorkloadKey]*float64{}
	for i := range l.Workloads {
		if w := &l.Workloads[i]; w.Metered && accounts {
			joules[w.WorkloadKey] = new(float64(w.Energy) / 1000)
		}
	}
	for i := range l.Charges {
		if c := &l.Charges[i]; c.Live {
			w := rs.of(holder{roster.DeviceID{GPU: c.GPU, Instance: c.Instance}, c.Kind, c.Name, c.Namespace}, c.User)
			w.Utilization, w.Memory, w.Power = value(c.Utilization, 1), value(c.Memory, 1), value(c.Watts, 1)
			// The total is that of the whole GPU, so a workload on two of its instances shows it once.
			w.Energy = joules[c.WorkloadKey]
			delete(joules, c.WorkloadKey)
		}
	}
}
