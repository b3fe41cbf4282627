package nvml

import (
	"math"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

const (
	maxPID     = 1 << 22 // Linux's PID_MAX_LIMIT
	noInstance = math.MaxUint32
)

func (g *gpu) readProcesses() {
	if !g.req.Need.Any(backend.NeedProcesses) {
		return
	}
	compute, computeStatus := g.list("nvmlDeviceGetComputeRunningProcesses")
	mps, mpsStatus := g.list("nvmlDeviceGetMPSComputeRunningProcesses")
	graphics, graphicsStatus := g.list("nvmlDeviceGetGraphicsRunningProcesses")

	if mpsStatus.Broken() {
		computeStatus = mpsStatus // MPS clients count as compute processes
	}
	g.dev.Readings.Set(backend.ComputeProcesses, reading(countPIDs(compute, mps), computeStatus))
	g.dev.Readings.Set(backend.GraphicsProcesses, reading(countPIDs(graphics), graphicsStatus))
	g.dev.ProcessStatus = computeStatus
	if graphicsStatus.Broken() || (computeStatus == backend.Unsupported && len(graphics) > 0) {
		g.dev.ProcessStatus = graphicsStatus
	}
	mode := g.dev.Readings[backend.MIGMode]
	g.dev.Processes = merge(compute, mps, graphics, g.dev.MIG() || mode.Status.Broken())
	g.readUtilization()
}

// list reads one of the driver's three process lists.
func (g *gpu) list(name string) ([]nvml.ProcessInfo, backend.Status) {
	if !g.version.listsProcesses() {
		return nil, backend.Failed
	}
	fetch := func() ([]nvml.ProcessInfo, nvml.Return) { return fetchProcesses[nvml.ProcessInfo](name, g.handle) }
	switch {
	case g.has(name + "_v3"):
		name += "_v3"
	case g.has(name + "_v2"): // with the same entries
		name += "_v2"
	default:
		fetch = func() ([]nvml.ProcessInfo, nvml.Return) {
			old, ret := fetchProcesses[nvml.ProcessInfo_v1](name, g.handle)
			return nvml.ProcessInfo_v1Slice(old).ToProcessInfoSlice(), ret
		}
	}
	infos, status := get(g, name, fetch)
	if slices.ContainsFunc(infos, func(p nvml.ProcessInfo) bool { return p.Pid == 0 || p.Pid > maxPID }) {
		g.noteFailure(name, nvml.SUCCESS)
		return nil, backend.Failed
	}
	return infos, status
}

func countPIDs(lists ...[]nvml.ProcessInfo) int {
	pids := map[uint32]bool{}
	for _, p := range slices.Concat(lists...) {
		pids[p.Pid] = true
	}
	return len(pids)
}

// merge makes one process of each PID. A PID in two lists reports the same memory twice,
// whereas its memory on two MIG instances adds up. On a GPU that is not partitioned, the lists'
// instance ids mean nothing.
func merge(compute, mps, graphics []nvml.ProcessInfo, partitioned bool) []backend.Process {
	type place struct{ pid, gpuInstance, computeInstance uint32 }
	var merged []backend.Process
	position := map[uint32]int{}
	held := map[place]float64{}
	add := func(info nvml.ProcessInfo) *backend.Process {
		if _, ok := position[info.Pid]; !ok {
			position[info.Pid] = len(merged)
			merged = append(merged, backend.Process{PID: int(info.Pid), Memory: backend.Reading{Status: backend.Unsupported}})
		}
		p := &merged[position[info.Pid]]
		at := place{info.Pid, noInstance, noInstance}
		if partitioned {
			at = place{info.Pid, info.GpuInstanceId, info.ComputeInstanceId}
		}
		before, seen := held[at]
		if !seen && at.gpuInstance != noInstance {
			p.Placements = append(p.Placements, backend.Placement{GPUInstance: int(at.gpuInstance), ComputeInstance: int(at.computeInstance)})
		}
		held[at] = before
		if info.UsedGpuMemory <= backend.MaxBytes { // all ones stands for unknown
			held[at] = max(before, float64(info.UsedGpuMemory))
			p.Memory = backend.Value(p.Memory.Value + held[at] - before)
		}
		return p
	}
	for _, info := range compute {
		add(info).Compute = true
	}
	for _, info := range mps {
		p := add(info)
		p.Compute = true
		p.MPSClient = true
	}
	for _, info := range graphics {
		add(info)
	}
	return merged
}
