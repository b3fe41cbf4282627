package collector

import (
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/observed"
)

var processLabels = []string{"pid", "gpu", "process_name", "pod", "namespace", "container", "pod_uid", "container_id"}

// ofProcess returns the labels of a metric that has processLabels.
func (m *metric) ofProcess(p *ledger.Process) labelSet {
	return m.with(strconv.Itoa(p.PID), strconv.Itoa(p.Index), p.Name, p.Pod, p.Namespace, p.Container, p.PodUID, p.ContainerID)
}

func processCollector() Collector {
	active := gauge("my_gpu_process_active", "1 while the process is on the GPU, then 0 for the retention.", processLabels...)
	sm := gauge("my_gpu_process_sm_utilization_ratio", "The process's SM utilization in the last interval. Absent under MIG and MPS.", processLabels...)
	bandwidth := gauge("my_gpu_process_memory_utilization_ratio",
		"The process's memory bandwidth utilization in the last interval. Absent under MIG and MPS.", processLabels...)
	memory := gauge("my_gpu_process_memory_used_bytes", "GPU memory that the process holds.", processLabels...)
	start := gauge("my_gpu_process_start_time_seconds", "When the process started, in seconds since 1970.", processLabels...)
	info := gauge("my_gpu_process_info", "The user and workload of the latest process with this PID.", "pid", "gpu", "user", "workload_kind", "workload")
	droppedCount := gauge("gpu_textfile_processes_dropped", "Processes beyond the 4,096 that get series of their own.")

	return Collector{
		Name: "process", Help: "the processes on each GPU, and their owners",
		Need:    backend.NeedProcesses | backend.NeedSamples,
		Sources: observed.Sources{observed.FromDriver, observed.FromOwners, observed.FromSavedState},
		others:  []*metric{active, sm, bandwidth, memory, start, info, droppedCount},
		rows: []row{
			classic(backend.ComputeProcesses, "nvidia_compute_processes", "Compute processes on the GPU, MPS clients included."),
			classic(backend.GraphicsProcesses, "nvidia_graphics_processes", "Graphics processes on the GPU."),
		},
		collect: func(v *fold.View, s *sink) {
			for dev := range v.Up {
				s.noteBroken(active, dev.ProcessStatus, dev.Minor)
				s.noteBroken(sm, dev.SampleStatus, dev.Minor)
				s.noteBroken(bandwidth, dev.SampleStatus, dev.Minor)
			}
			processes, dropped := v.Ledger.ProcessSeries()
			s.add(droppedCount, float64(dropped))
			for _, p := range processes {
				if !p.Now.Listed && v.Failed(observed.FromSavedState) {
					continue // its end time cannot be saved, so its series would never expire
				}
				labels := active.ofProcess(p.Process)
				now := publishedUsage(p.Process)
				s.put(active, truth(p.Live()), labels)
				s.putValue(memory, now.Memory, labels)
				s.putValue(sm, ratio(now.SM), labels)
				s.putValue(bandwidth, ratio(now.Bandwidth), labels)
				if p.StartTime > 0 {
					s.put(start, p.StartTime, labels)
				}
				if !p.Replaced { // a PromQL join on pid and gpu fails if two series match
					s.add(info, 1, strconv.Itoa(p.PID), strconv.Itoa(p.Index), p.User, p.Kind, p.Workload)
				}
			}
		},
	}
}

// publishedUsage returns the driver's figures for a live process, and zeros for one that has ended.
func publishedUsage(p *ledger.Process) ledger.Usage {
	usage := p.Now
	if p.Live() {
		return usage
	}
	usage.Memory = backend.Value(0)
	if !p.Unsampled {
		usage.SM = backend.Value(0)
		usage.Bandwidth = backend.Value(0)
	}
	return usage
}

// ratio converts from percent. A sum over processes can exceed 100, because each part is rounded.
func ratio(percent backend.Reading) backend.Reading {
	percent.Value = min(percent.Value, 100) / 100
	return percent
}
