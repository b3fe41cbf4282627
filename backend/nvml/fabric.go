package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// fabricFailed is the value of backend.FabricState for a registration that completed with an error.
const fabricFailed = 4

func (g *gpu) readFabric() {
	if !g.lacks(backend.FabricState) {
		return
	}
	const symbol = "nvmlDeviceGetGpuFabricInfo"
	info, status := get(g, symbol+"V", g.handle.GetGpuFabricInfoV().V2)
	if status == backend.Unsupported {
		var old nvml.GpuFabricInfo
		old, status = get(g, symbol, g.handle.GetGpuFabricInfo)
		info = nvml.GpuFabricInfo_v2{State: old.State, Status: old.Status}
	}

	state := g.upTo(symbol, reading(int(info.State), status), nvml.GPU_FABRIC_STATE_COMPLETED)
	switch {
	case state == backend.Value(nvml.GPU_FABRIC_STATE_NOT_SUPPORTED):
		state = backend.Reading{Status: backend.Unsupported}
	case state == backend.Value(nvml.GPU_FABRIC_STATE_COMPLETED) && nvml.Return(info.Status) != nvml.SUCCESS:
		state = backend.Value(fabricFailed)
	}
	g.set(symbol, backend.FabricState, state)
}
