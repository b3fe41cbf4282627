package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// fabricFailed is the value of backend.FabricState for a registration that completed with an error.
const fabricFailed = 4

const getFabricInfo = "nvmlDeviceGetGpuFabricInfo"

func (g *gpu) readFabric() {
	if !g.lacks(backend.FabricState, backend.FabricHealth, backend.FabricSummary) {
		return
	}
	info, status := g.fabricInfo()
	state := g.upTo(getFabricInfo, reading(int(info.State), status), nvml.GPU_FABRIC_STATE_COMPLETED)
	switch {
	case state == backend.Value(nvml.GPU_FABRIC_STATE_NOT_SUPPORTED):
		state = backend.Reading{Status: backend.Unsupported}
	case state == backend.Value(nvml.GPU_FABRIC_STATE_COMPLETED) && nvml.Return(info.Status) != nvml.SUCCESS:
		state = backend.Value(fabricFailed)
	}
	g.set(getFabricInfo, backend.FabricState, state)
	g.set(getFabricInfo, backend.FabricHealth, reading(info.HealthMask, state.Status))
	g.set(getFabricInfo, backend.FabricSummary, reading(int(info.HealthSummary), state.Status))
}

// fabricInfo asks for the newest form that the driver has. What an older one lacks stays 0, which means unsupported.
func (g *gpu) fabricInfo() (nvml.GpuFabricInfo_v3, backend.Status) {
	versioned := g.handle.GetGpuFabricInfoV()
	info, status := get(g, getFabricInfo+"V", func() (nvml.GpuFabricInfo_v3, nvml.Return) {
		if g.version.summarizesFabric() {
			info, ret := versioned.V3()
			if ret != nvml.ERROR_ARGUMENT_VERSION_MISMATCH {
				return info, ret
			}
		}
		v2, ret := versioned.V2()
		return nvml.GpuFabricInfo_v3{State: v2.State, Status: v2.Status, HealthMask: v2.HealthMask}, ret
	})
	if status != backend.Unsupported {
		return info, status
	}
	v1, status := get(g, getFabricInfo, g.handle.GetGpuFabricInfo)
	return nvml.GpuFabricInfo_v3{State: v1.State, Status: v1.Status}, status
}
