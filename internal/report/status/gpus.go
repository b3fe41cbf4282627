package status

import (
	"slices"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/report/check"
)

// addUncounted adds the GPUs that only the PCI bus or the kernel log knows.
func (r *Report) addUncounted(verdict *health.Verdict) {
	for _, g := range verdict.GPUs {
		if g.Index == "" && g.UUID == "" {
			r.GPUs = append(r.GPUs, GPU{PCIBusID: g.Address, State: stateNotStarted, Status: g.Status.String(), Instances: []Instance{}})
		}
	}
}

func (r *Report) addGPU(dev *backend.Device, verdict *health.Verdict, holdersKnown bool) {
	g := GPU{
		Index: new(dev.Index), Minor: dev.Minor, UUID: dev.UUID, PCIBusID: dev.PCIBusID, Model: dev.Name,
		State: stateUp, Status: check.Unknown.String(), Instances: []Instance{},
	}
	is := func(judged health.GPU) bool {
		return judged.UUID == dev.UUID && (dev.UUID != "" || judged.Index == strconv.Itoa(dev.Index))
	}
	if i := slices.IndexFunc(verdict.GPUs, is); i >= 0 && verdict.GPUs[i].Index == "" {
		g.Index = nil
	}
	if i := slices.IndexFunc(verdict.GPUs, is); i >= 0 && !verdict.GPUs[i].Unknown {
		g.Status = verdict.GPUs[i].Status.String()
	}
	switch {
	case !dev.Up() && dev.Fault.Reason == backend.Forbidden:
		g.State, g.Status = stateForbidden, check.Unknown.String()
	case !dev.Up():
		g.State = stateDown
	case dev.Asleep:
		g.State = stateAsleep
	default:
		g.Temperature = value(dev.Readings[backend.Temperature], 1)
		g.Power, g.PowerLimit = value(dev.Readings[backend.Power], 1000), value(dev.Readings[backend.PowerLimit], 1000)
		free := func(instance string) bool {
			return holdersKnown && dev.ProcessStatus == backend.OK && !slices.ContainsFunc(r.Workloads, func(w Workload) bool {
				return w.UUID == dev.UUID && (w.Instance == instance || w.Instance == "" || instance == "")
			})
		}
		g.Load = load(&dev.Readings, value(dev.Readings[backend.GPUUtilization], 100), free(""))
		for i := range dev.Instances {
			in, id := &dev.Instances[i], strconv.Itoa(dev.Instances[i].ID)
			g.Instances = append(g.Instances, Instance{id, in.Profile, load(&in.Readings, value(in.Readings[backend.GraphicsActivity], 1), free(id))})
		}
	}
	r.GPUs = append(r.GPUs, g)
}

func load(rs *backend.Readings, utilization *float64, free bool) Load {
	l := Load{Utilization: utilization, MemoryUsed: value(rs[backend.MemoryUsed], 1), MemoryTotal: value(rs[backend.MemoryTotal], 1)}
	// In a container the driver may not list the processes of others, whose load still shows.
	l.Free = free && rs[backend.MemoryUsed].Value < gibibyte && (utilization == nil || *utilization < 0.1)
	return l
}

// value divides a reading by its number of units in ours. It is nil if there is none.
func value(r backend.Reading, per float64) *float64 {
	if !r.OK() {
		return nil
	}
	return new(r.Value / per)
}
