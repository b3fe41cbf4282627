package nvml

import (
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

const (
	maxMIGDevices = 64
	maxMIGID      = 1 << 16
)

// readInstances lists the MIG instances. Where another back end has done so, it only adds the
// names by which schedulers know them.
func (g *gpu) readInstances() {
	listed := g.dev.InstanceStatus != backend.NotRead
	profilingNeedsList := g.req.Need.Any(backend.NeedProfiling) && !listed
	needed := g.req.Need.Any(backend.NeedMIG) || profilingNeedsList
	if !g.dev.MIG() || !needed {
		return
	}
	const symbol = "nvmlDeviceGetMaxMigDeviceCount"
	slots := g.upTo(symbol, read(g, symbol, g.handle.GetMaxMigDeviceCount), maxMIGDevices)
	g.dev.Slices = int(slots.Value) // the smallest MIG device has one
	overall := slots.Status
	for slot := range int(slots.Value) {
		if status := g.readMIGDevice(slot, listed); status != backend.OK {
			overall = status
		}
	}
	if !listed {
		g.dev.InstanceStatus = overall
	}
}

// readMIGDevice adds a MIG device to its GPU instance, which other devices may share.
func (g *gpu) readMIGDevice(slot int, listed bool) backend.Status {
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
	const symbol = "nvmlDeviceGetGpuInstanceId"
	id := g.upTo(symbol, read(g, symbol, handle.GetGpuInstanceId), maxMIGID)
	at := slices.IndexFunc(g.dev.Instances, func(in backend.Instance) bool { return in.ID == int(id.Value) })
	if !id.OK() || (at < 0 && listed) {
		return id.Status
	}
	if at < 0 {
		at = len(g.dev.Instances)
		g.dev.Instances = append(g.dev.Instances, backend.Instance{ID: int(id.Value)})
	}
	if g.req.Need.Any(backend.NeedMIG) {
		g.describe(&g.dev.Instances[at], handle)
	}
	return backend.OK
}

// describe reads what an instance still lacks, through one of its MIG devices.
func (g *gpu) describe(in *backend.Instance, handle nvml.Device) {
	if in.Readings[backend.MemoryTotal].Status == backend.NotRead {
		var name string
		g.fillText(&name, "nvmlDeviceGetName", handle.GetName)
		in.Profile = backend.MIGProfile(name)
		in.Slices = backend.MIGSlices(in.Profile)
		g.readMemory(handle, &in.Readings)
	}
	if next := len(in.UUIDs.List()); next < len(in.UUIDs) {
		g.fillText(&in.UUIDs[next], "nvmlDeviceGetUUID", handle.GetUUID)
	}
	if in.ProfileID.Status != backend.NotRead {
		return
	}
	var info nvml.GpuInstanceInfo
	instance, status := get(g, "nvmlDeviceGetGpuInstanceById", func() (nvml.GpuInstance, nvml.Return) { return g.handle.GetGpuInstanceById(in.ID) })
	if status == backend.OK {
		info, status = get(g, "nvmlGpuInstanceGetInfo", instance.GetInfo)
	}
	in.ProfileID = reading(info.ProfileId, status).Within(0, maxMIGID)
	in.Start = reading(info.Placement.Start, status).Within(0, maxMIGDevices)
}
