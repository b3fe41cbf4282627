package nvml

import (
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// arrange decides which GPU is in which slot, and returns the number of slots. A slot is NVML's
// index. While GPUs are left asleep, it is the place in PCI order, which NVML's indexes follow.
func (b *Backend) arrange(req *backend.Request, count int) int {
	b.addresses, b.asleep = nil, nil
	if len(req.LeaveAsleep) == 0 || !b.has("nvmlDeviceGetHandleByPciBusId_v2") {
		return count
	}
	addresses := slices.Concat(req.LeaveAsleep, req.Awake)
	slices.Sort(addresses)
	if addresses = slices.Compact(addresses); len(addresses) < count {
		return count
	}
	b.addresses, b.asleep = addresses, req.LeaveAsleep
	return len(addresses)
}

func (b *Backend) sleeps(slot int) bool {
	return b.addresses != nil && slices.Contains(b.asleep, b.addresses[slot])
}

func (b *Backend) open(slot int) (*gpu, error) {
	g := &gpu{Backend: b}
	var ret nvml.Return
	if b.addresses == nil {
		g.handle, ret = b.lib.DeviceGetHandleByIndex(slot)
	} else {
		g.handle, ret = b.lib.DeviceGetHandleByPciBusId(b.addresses[slot])
	}
	if ret != nvml.SUCCESS {
		return nil, b.fault("cannot open the GPU", ret)
	}
	return g, nil
}
