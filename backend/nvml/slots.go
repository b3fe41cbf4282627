package nvml

import (
	"slices"
	"strconv"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// assignSlots decides which GPU is in which slot, and returns the number of slots. A slot is NVML's
// index. While GPUs are left asleep, it is the place in PCI order, which NVML's indexes follow.
func (b *Backend) assignSlots(count int) int {
	b.addresses = nil
	if len(b.request.LeaveAsleep) == 0 || !b.has("nvmlDeviceGetHandleByPciBusId_v2") {
		return count
	}
	addresses := slices.Concat(b.request.LeaveAsleep, b.request.Awake)
	slices.Sort(addresses)
	addresses = slices.Compact(addresses)
	if len(addresses) < count {
		return count
	}
	b.addresses = addresses
	return len(addresses)
}

func (b *Backend) sleeps(slot int) bool {
	return b.addresses != nil && slices.Contains(b.request.LeaveAsleep, b.addresses[slot])
}

func (b *Backend) openSlot(slot int) (*gpu, error) {
	symbol := "nvmlDeviceGetHandleByIndex_v2"
	getHandle := func() (nvml.Device, nvml.Return) { return b.lib.DeviceGetHandleByIndex(slot) }
	if b.addresses != nil {
		symbol = "nvmlDeviceGetHandleByPciBusId_v2"
		getHandle = func() (nvml.Device, nvml.Return) { return b.lib.DeviceGetHandleByPciBusId(b.addresses[slot]) }
	}
	g, ret := b.open(strconv.Itoa(slot), symbol, getHandle)
	if ret != nvml.SUCCESS {
		return nil, b.fault("cannot open the GPU", ret)
	}
	return g, nil
}

// open returns the GPU with a key, and asks for its handle if this cycle has not done so yet.
func (b *Backend) open(key, symbol string, getHandle func() (nvml.Device, nvml.Return)) (*gpu, nvml.Return) {
	b.mutex.Lock()
	g := b.opened[key]
	b.mutex.Unlock()
	if g != nil {
		return g, nvml.SUCCESS
	}

	g = &gpu{Backend: b}
	var ret nvml.Return
	g.timed(symbol, func() { g.handle, ret = getHandle() })
	if ret == nvml.SUCCESS {
		b.mutex.Lock()
		b.opened[key] = g
		b.mutex.Unlock()
	}
	return g, ret
}

func (b *Backend) readSlot(slot int, req *backend.Request, dev *backend.Device, step func(*gpu)) error {
	g, err := b.openSlot(slot)
	if err != nil {
		return err
	}
	return g.run(req, dev, step)
}

func (b *Backend) readUUID(req *backend.Request, dev *backend.Device, step func(*gpu)) error {
	const symbol = "nvmlDeviceGetHandleByUUID"
	if !b.has(symbol) {
		return b.fault("cannot open the GPU by UUID", nvml.ERROR_FUNCTION_NOT_FOUND)
	}
	g, ret := b.open(dev.UUID, symbol, func() (nvml.Device, nvml.Return) { return b.lib.DeviceGetHandleByUUID(dev.UUID) })
	if ret != nvml.SUCCESS {
		dev.NoteFailure(symbol, int(ret))
		return b.fault("cannot open the GPU by UUID", ret)
	}
	return g.run(req, dev, step)
}
