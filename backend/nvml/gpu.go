package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// A gpu is one GPU for the length of one cycle. Only one goroutine uses it.
type gpu struct {
	*Backend
	handle nvml.Device
	req    *backend.Request
	dev    *backend.Device

	// calls are those that are not in dev.Calls yet.
	calls []backend.Call
	// linkCount comes with the GPU's other field values.
	linkCount backend.Reading

	lost, needsReset bool
}

func (g *gpu) identify(slot int) (backend.Identity, error) {
	id := backend.Identity{Index: slot}
	var uuid string
	var ret nvml.Return
	g.timed("nvmlDeviceGetUUID", func() { uuid, ret = g.handle.GetUUID() })
	if ret != nvml.SUCCESS {
		return id, g.fault("cannot read the UUID", ret)
	}
	id.UUID = backend.Text(uuid)

	slow := g.request.SlowReadings(id.UUID, g.driverVersion)
	id.Name = slow.Name
	id.PCIBusID = slow.PCIBusID
	g.fillText(&id.Name, "nvmlDeviceGetName", g.handle.GetName)
	// The minor number labels every series, and can change when the same driver is loaded again.
	id.SetMinor(read(g, "nvmlDeviceGetMinorNumber", g.handle.GetMinorNumber))
	g.fillText(&id.PCIBusID, "nvmlDeviceGetPciInfo_v3", func() (string, nvml.Return) {
		pci, ret := g.handle.GetPciInfo()
		return cString(pci.BusId[:]), ret
	})
	return id, g.err()
}

// run has a step read into a device.
func (g *gpu) run(req *backend.Request, dev *backend.Device, step func(*gpu)) error {
	g.req = req
	g.dev = dev
	step(g)
	dev.Calls = append(dev.Calls, g.calls...)
	g.calls = nil
	return g.err()
}

func (g *gpu) readAll() {
	g.readLocal()
	g.readGlobal()
}

// readLocal makes the calls that lock only this GPU.
func (g *gpu) readLocal() {
	g.readEnergy()
	g.readModes()
	g.readDevice()
	g.readClocks()
	g.readFieldValues()
	g.readECC()
	g.readFabric()
	g.readLinkCounters()
	g.readInstances()
	g.readLicense()
	g.readInventory()
	g.readExtras()
	g.readPCIe()
	g.readProfiling()
}

// readGlobal makes the calls that lock all GPUs, and the one that may take long.
func (g *gpu) readGlobal() {
	g.readProcesses()
	g.readAverage(backend.GPUUtilizationAverage, nvml.GPU_UTILIZATION_SAMPLES)
	g.readAverage(backend.PowerAverage, nvml.TOTAL_POWER_SAMPLES)
	g.readLinkStates()
	g.validateInforom()
}

// lacks reports whether any of the fields is wanted and has not been read.
func (g *gpu) lacks(fields ...backend.Field) bool {
	for _, f := range fields {
		if g.dev.Lacks(g.req, f) {
			return true
		}
	}
	return false
}

// set stores a call's reading if it is lacking: a call may return more than was asked for.
func (g *gpu) set(call string, f backend.Field, r backend.Reading) {
	if g.lacks(f) {
		g.store(call, &g.dev.Readings, f, r)
	}
}

// store stores a reading, and notes the call if its value is impossible.
func (g *gpu) store(call string, into *backend.Readings, f backend.Field, r backend.Reading) {
	into.Set(f, r)
	if r.OK() && into[f].Status.Broken() {
		g.noteFailure(call, nvml.SUCCESS)
	}
}

// get is call for the usual shape of a getter.
func get[T any](g *gpu, symbol string, f func() (T, nvml.Return)) (value T, status backend.Status) {
	status = g.call(symbol, func() (ret nvml.Return) {
		value, ret = f()
		return ret
	})
	return value, status
}

// fillText reads a text unless it is known already.
func (g *gpu) fillText(into *string, symbol string, f func() (string, nvml.Return)) {
	if *into != "" {
		return
	}
	if s, status := get(g, symbol, f); status == backend.OK {
		*into = backend.Text(s)
	}
}

type number interface {
	~int | ~int32 | ~uint32 | ~uint64 | ~float64
}

func reading[T number](value T, status backend.Status) backend.Reading {
	return backend.Reading{Status: status, Value: float64(value)}
}

func read[T number](g *gpu, symbol string, f func() (T, nvml.Return)) backend.Reading {
	return reading(get(g, symbol, f))
}

// scalar reads a field from a getter of one number.
func scalar[T number](g *gpu, field backend.Field, symbol string, f func() (T, nvml.Return)) {
	if g.lacks(field) {
		g.set(symbol, field, read(g, symbol, f))
	}
}

// scalarOf is scalar for a getter with an argument.
func scalarOf[A any, T number](g *gpu, field backend.Field, symbol string, f func(A) (T, nvml.Return), arg A) {
	scalar(g, field, symbol, func() (T, nvml.Return) { return f(arg) })
}

// pair reads two fields from a getter of two numbers.
func pair[T number](g *gpu, first, second backend.Field, symbol string, f func() (T, T, nvml.Return)) {
	if !g.lacks(first, second) {
		return
	}
	var a, b T
	status := g.call(symbol, func() (ret nvml.Return) {
		a, b, ret = f()
		return ret
	})
	g.set(symbol, first, reading(a, status))
	g.set(symbol, second, reading(b, status))
}
