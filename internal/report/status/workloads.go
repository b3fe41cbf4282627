package status

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/accounting"
)

// workloads lists those that have a process or an allocation now, by device, the holders first.
func workloads(v *fold.View, hasService bool) []Workload {
	gpus := v.GPUsByUUID()
	list := []Workload{}
	for _, row := range v.Rows {
		gpu := gpus[row.Device.GPU]
		if gpu == nil || !row.Present() {
			continue
		}
		w := workloadOf(row, hasService)
		w.Index = currentIndex(gpu, &v.Health)
		w.PCIBusID = gpu.PCIBusID
		list = append(list, w)
	}
	slices.SortStableFunc(list, compareWorkloads)
	return list
}

func compareWorkloads(a, b Workload) int {
	afterAllOthers := new(backend.MaxGPUs)
	return cmp.Or(
		cmp.Compare(*cmp.Or(a.Index, afterAllOthers), *cmp.Or(b.Index, afterAllOthers)),
		cmp.Compare(a.PCIBusID, b.PCIBusID),
		cmp.Compare(len(a.Instance), len(b.Instance)), // so that instance 9 comes before 10
		cmp.Compare(a.Instance, b.Instance),
		cmp.Compare(orZero(b.Allocated), orZero(a.Allocated)),
		cmp.Compare(orZero(b.Memory), orZero(a.Memory)),
	)
}

func workloadOf(row *accounting.Row, hasService bool) Workload {
	w := Workload{
		UUID: row.Device.GPU, Instance: row.Device.Instance,
		Kind: row.Kind, Name: row.Name, Namespace: row.Namespace, User: row.User, Account: row.Account,
		Utilization: value(row.Utilization, 1), Memory: value(row.Memory, 1), Power: value(row.Watts, 1),
		Processes: []Process{},
	}
	for _, p := range row.Processes {
		if p.Live() {
			w.Processes = append(w.Processes, Process{PID: p.PID, Name: p.Name})
		}
	}
	if a := row.Allocation; a != nil && a.Ratio > 0 {
		w.Allocated = new(a.Ratio)
	}
	if !hasService {
		return w
	}
	w.Energy = value(row.Joules, 1)
	w.Stalled = value(row.StalledSeconds, 1)
	if a := row.Allocation; a != nil && a.IdleKnown {
		w.Idle = new(a.Idle.Seconds())
	}
	return w
}
