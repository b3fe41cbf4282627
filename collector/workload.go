package collector

import (
	"math"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/observed"
)

func workloadCollector() Collector {
	labels := []string{"minor", "workload_kind", "workload", "namespace", "user"}
	energy := counter("nvidia_workload_energy_joules_total", "Energy credited to the workload's processes, measured or divided.", labels...)
	seconds := counter("nvidia_workload_gpu_seconds_total",
		"Time in which any of the workload's processes was on the GPU, undivided. A MIG instance counts as its part of the GPU.", labels...)
	memory := gauge("nvidia_workload_memory_used_bytes", "GPU memory that the workload's processes hold.", labels...)
	sm := gauge("nvidia_workload_sm_utilization_ratio", "SM utilization of the workload's processes in the last interval.", labels...)
	power := gauge("nvidia_workload_power_watts", "The energy that the workload was credited with in the last interval, over that interval.", labels...)
	stalled := gauge("nvidia_workload_stalled_seconds",
		"For how long the workload has seemed to hang at full utilization, from 10 minutes on; else 0. A heuristic. Absent under MIG.",
		"workload_kind", "workload", "namespace", "user")
	tenantEnergy := counter("nvidia_tenant_energy_joules_total", "Energy credited to the namespace and user on all GPUs. It stays until reboot.", "namespace", "user")
	tenantSeconds := counter("nvidia_tenant_gpu_seconds_total",
		"Time in which the namespace and user had a process on a GPU, undivided and summed over GPUs. "+
			"A MIG instance counts as its part of the GPU. It stays until reboot.", "namespace", "user")
	droppedCount := gauge("gpu_textfile_workloads_dropped", "Workloads beyond the 4,096 that get series of their own.")

	return Collector{
		Name: "workload", Help: "energy, time and usage per pod, job, container, service, user and tenant",
		Need:    accountsNeed,
		Sources: observed.Sources{observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromSavedState},
		others:  []*metric{energy, seconds, memory, sm, power, stalled, tenantEnergy, tenantSeconds, droppedCount},
		collect: func(v *fold.View, s *sink) {
			if v.Failed(observed.FromSavedState) {
				return
			}
			workloads, dropped := v.Ledger.WorkloadSeries(v.Snapshot.Devices)
			s.add(droppedCount, float64(dropped))
			for _, w := range workloads {
				labels := energy.with(w.Minor, w.Kind, w.Name, w.Namespace, w.User)
				if w.Metered {
					s.put(energy, joules(w.Energy), labels)
				}
				if !w.Waiting {
					s.put(seconds, toSeconds(w.Time), labels)
				}
				s.putValue(memory, w.Memory, labels)
				s.putValue(sm, ratio(w.SM), labels)
				s.putValue(power, w.Watts, labels)
			}
			for _, row := range v.Rows[:min(len(v.Rows), ledger.MaxWorkloadSeries)] {
				stalledFor := row.StalledSeconds
				stalledFor.Value = math.Floor(stalledFor.Value)
				s.putValue(stalled, stalledFor, stalled.with(row.Kind, row.Name, row.Namespace, row.User))
			}
			for _, t := range v.Ledger.Tenants {
				labels := tenantEnergy.with(t.Namespace, t.User)
				if t.Metered {
					s.put(tenantEnergy, joules(t.Energy), labels)
				}
				s.put(tenantSeconds, toSeconds(t.Time), labels)
			}
		},
	}
}
