package collector

import (
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

func profilingCollector() Collector {
	var perGPU, perInstance []row
	for _, m := range []struct {
		field      backend.Field
		name, help string
	}{
		{backend.GraphicsActivity, "graphics_activity_ratio", "Share of time in which the graphics or compute engine was busy"},
		{backend.SMActivity, "sm_activity_ratio", "Share of time in which an SM had a warp, averaged over SMs"},
		{backend.SMOccupancy, "sm_occupancy_ratio", "Resident warps as a share of the most that the SMs can hold"},
		{backend.TensorActivity, "tensor_activity_ratio", "Share of time in which the tensor cores were busy"},
		{backend.MemoryActivity, "memory_activity_ratio", "Share of the memory bandwidth that was used"},
	} {
		perGPU = append(perGPU, gaugeRow(m.field, "nvidia_profiling_"+m.name, m.help+"."))
		perInstance = append(perInstance, instanceRow(m.field, "nvidia_mig_profiling_"+m.name, m.help+", in a MIG GPU instance."))
	}

	return Collector{
		Name: "profiling", OffByDefault: true,
		Help:    "SM, tensor and memory activity; with NVML it needs Hopper or later and adds 110 ms, with DCGM it needs --backend.keep-open",
		Need:    backend.NeedProfiling,
		Sources: observed.Sources{observed.FromDriver},
		rows:    perGPU, others: metricsOf(perInstance),
		collect: func(v *fold.View, s *sink) {
			for dev := range v.Up {
				s.noteBroken(perInstance[0].metric, dev.InstanceStatus, dev.Minor)
				for i := range dev.Instances {
					s.addRows(perInstance, &dev.Instances[i].Readings, dev.Minor, strconv.Itoa(dev.Instances[i].ID))
				}
			}
		},
	}
}
