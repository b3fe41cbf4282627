package collector

import (
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

func instanceRow(field backend.Field, name, help string) row {
	return row{field: field, metric: gauge(name, help, "minor", "gpu_instance")}
}

func migCollector() Collector {
	info := gauge("nvidia_mig_instance_info", "The profile of a MIG GPU instance.", "minor", "gpu_instance", "profile")
	process := gauge("nvidia_mig_process_info", "The MIG instance that a process runs on. pid and gpu join it to the process's series.",
		"minor", "gpu_instance", "compute_instance", "pid", "gpu")
	perInstance := []row{
		instanceRow(backend.MemoryTotal, "nvidia_mig_memory_size_bytes", "Memory of the GPU instance, which its compute instances share."),
		instanceRow(backend.MemoryUsed, "nvidia_mig_memory_used_bytes", "Allocated memory of the GPU instance."),
		instanceRow(backend.MemoryFree, "nvidia_mig_memory_free_bytes", "Free memory of the GPU instance."),
	}

	return Collector{
		Name: "mig", Help: "MIG mode, instances, and the processes on them",
		Need:    backend.NeedMIG | backend.NeedProcesses,
		Sources: observed.Sources{observed.FromDriver, observed.FromOwners},
		others:  append([]*metric{info, process}, metricsOf(perInstance)...),
		rows: []row{
			gaugeRow(backend.MIGMode, "nvidia_mig_mode_enabled", "Whether the GPU is partitioned."),
			gaugeRow(backend.MIGModePending, "nvidia_mig_mode_pending_enabled", "Whether the GPU will be partitioned after the next reset."),
		},
		collect: func(v *fold.View, s *sink) {
			for dev := range v.Up {
				s.noteBroken(info, dev.InstanceStatus, dev.Minor)
				for i := range dev.Instances {
					instance := &dev.Instances[i]
					s.add(info, 1, dev.Minor, strconv.Itoa(instance.ID), instance.Profile)
					s.addRows(perInstance, &instance.Readings, dev.Minor, strconv.Itoa(instance.ID))
				}
			}
			devices := v.GPUsByUUID()
			processes, _ := v.Ledger.Series()
			for _, p := range processes {
				for _, at := range p.Now.Placements {
					s.add(process, 1, devices[p.GPU].Minor,
						strconv.Itoa(at.GPUInstance), strconv.Itoa(at.ComputeInstance), strconv.Itoa(p.PID), strconv.Itoa(p.Index))
				}
			}
		},
	}
}
