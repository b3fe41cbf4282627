package status

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/accounting"
)

// workloads lists those that have a process or an allocation now, by device, the holders first.
func workloads(v *fold.View, accounts bool) []Workload {
	gpus := v.GPUsByUUID()
	list := []Workload{}
	for _, row := range v.Rows {
		if gpu := gpus[row.Device.GPU]; gpu != nil && row.Present() {
			list = append(list, workloadOf(row, gpu.Index, accounts))
		}
	}
	size := func(v *float64) float64 { return *cmp.Or(v, new(float64)) }
	slices.SortStableFunc(list, func(a, b Workload) int {
		return cmp.Or(
			a.Index-b.Index,
			len(a.Instance)-len(b.Instance),
			cmp.Compare(a.Instance, b.Instance),
			cmp.Compare(size(b.Allocated), size(a.Allocated)),
			cmp.Compare(size(b.Memory), size(a.Memory)),
		)
	})
	return list
}

func workloadOf(row *accounting.Row, index int, accounts bool) Workload {
	w := Workload{
		Index: index, UUID: row.Device.GPU, Instance: row.Device.Instance,
		Kind: row.Kind, Name: row.Name, Namespace: row.Namespace, User: row.User, Account: row.Account,
		Utilization: value(row.Utilization, 1), Memory: value(row.Memory, 1), Power: value(row.Watts, 1),
		Processes: []Process{},
	}
	for _, p := range row.Processes {
		if p.Live() {
			w.Processes = append(w.Processes, Process{p.PID, p.Name})
		}
	}
	if a := row.Allocation; a != nil && a.Ratio > 0 {
		w.Allocated = new(a.Ratio)
	}
	if !accounts {
		return w
	}
	w.Energy = value(row.Joules, 1)
	w.Stalled = value(row.StalledSeconds, 1)
	if a := row.Allocation; a != nil && a.IdleKnown {
		w.Idle = new(a.Idle.Seconds())
	}
	return w
}
