package nvml

import (
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

const maxMIGDevices = 64

func (g *gpu) readInstances() {
	if !g.req.Need.Any(backend.NeedMIG|backend.NeedProfiling) || !g.dev.MIG() || g.dev.InstanceStatus != backend.NotRead {
		return
	}
	slots := read(g, "nvmlDeviceGetMaxMigDeviceCount", g.handle.GetMaxMigDeviceCount).Within(0, maxMIGDevices)
	g.dev.InstanceStatus = slots.Status
	for slot := range int(slots.Value) {
		if status := g.readInstance(slot); status != backend.OK {
			g.dev.InstanceStatus = status
		}
	}
}

// readInstance adds the GPU instance behind one MIG device, unless another device shares it.
func (g *gpu) readInstance(slot int) backend.Status {
	handle, status := get(g, "nvmlDeviceGetMigDeviceHandleByIndex", func() (nvml.Device, nvml.Return) {
		handle, ret := g.handle.GetMigDeviceHandleByIndex(slot)
		if ret == nvml.ERROR_NOT_FOUND {
			return nil, nvml.SUCCESS // an empty slot
		}
		return handle, ret
	})
	if status != backend.OK || handle == nil {
		return status
	}
	id := read(g, "nvmlDeviceGetGpuInstanceId", handle.GetGpuInstanceId).Within(0, 1<<16)
	instance := backend.Instance{ID: int(id.Value)}
	if !id.OK() || slices.ContainsFunc(g.dev.Instances, func(in backend.Instance) bool { return in.ID == instance.ID }) {
		return id.Status
	}
	if g.req.Need.Any(backend.NeedMIG) {
		instance.Profile = backend.MIGProfile(g.text("nvmlDeviceGetName", handle.GetName))
		g.readMemory(handle, &instance.Readings)
	}
	g.dev.Instances = append(g.dev.Instances, instance)
	return backend.OK
}
