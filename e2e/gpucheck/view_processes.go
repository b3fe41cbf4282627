package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

func processMemory() field {
	return field{metric: "my_gpu_process_memory_used_bytes", unit: mebibyte, slack: 4}
}

// addProcesses adds the number of compute processes, and the memory of each.
func addProcesses(l *figureList, gpu record, processes []record) {
	var pids []string
	for _, p := range processes {
		if !slices.Contains(pids, p["pid"]) {
			pids = append(pids, p["pid"])
		}
	}
	// In a container, nvidia-smi may list none of the processes that hold the memory.
	mayBeHidden := len(pids) == 0 && busyReason(gpu, nil) != ""
	if !mayBeHidden {
		l.add("compute processes", strconv.Itoa(len(pids)), field{metric: "nvidia_compute_processes"})
	}
	for _, pid := range pids {
		l.addOfProcess("memory", pid, heldMemory(processes, pid), processMemory())
	}
}

// heldMemory adds up what a process holds on all MIG instances of a GPU.
func heldMemory(processes []record, pid string) string {
	var sum float64
	for _, p := range processes {
		if p["pid"] != pid {
			continue
		}
		held, known := number(p["used_gpu_memory"])
		if !known {
			return p["used_gpu_memory"]
		}
		sum += held
	}
	return fmt.Sprintf("%.0f MiB", sum)
}

// addProcessLoads reads the table of nvidia-smi pmon, whose columns are GPU, PID, type, SM and
// memory utilization, and more. It has a dash where the driver has no sample.
func addProcessLoads(l *figureList, text string) {
	// The collector has no utilization under MPS, where the samples are the server's.
	if strings.Contains(text, "nvidia-cuda-mps") {
		return
	}
	// The two programs take the mean over different times.
	const slack = 15
	for line := range strings.Lines(text) {
		columns := strings.Fields(line)
		if len(columns) < 5 || columns[0] != l.gpu || columns[3] == "-" {
			continue
		}
		pid := columns[1]
		l.addOfProcess("SM utilization", pid, columns[3], field{metric: "my_gpu_process_sm_utilization_ratio", unit: 0.01, slack: slack})
		l.addOfProcess("memory utilization", pid, columns[4], field{metric: "my_gpu_process_memory_utilization_ratio", unit: 0.01, slack: slack})
	}
}
