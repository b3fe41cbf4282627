package nvml

import (
	"runtime"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// A gpu is one GPU for the length of one read.
type gpu struct {
	*Backend
	handle nvml.Device
	req    *backend.Request
	dev    *backend.Device

	lost, needsReset bool
}

func (g *gpu) read(req *backend.Request, dev *backend.Device) error {
	g.req, g.dev = req, dev
	g.readEnergy()
	g.readModes()

	// Each direction blocks for 20 ms, so they overlap with each other and with the rest.
	transmitted := g.startThroughput(backend.PCIeTransmit, nvml.PCIE_UTIL_TX_BYTES)
	received := g.startThroughput(backend.PCIeReceive, nvml.PCIE_UTIL_RX_BYTES)
	runtime.Gosched() // on one processor, all GPUs' slow calls thus begin before the other work
	g.readDevice()
	g.readClocks()
	g.readPCIe()
	g.readECC()
	g.readFieldValues()
	g.readLinks()
	g.readInstances()
	g.readLicense()
	g.readInventory()
	g.readProfiling()
	transmitted()
	received()
	g.readProcesses()
	return g.err()
}

// lacks reports whether any of the fields is wanted and has not been read.
func (g *gpu) lacks(fields ...backend.Field) bool {
	for _, f := range fields {
		if g.req.Wants(f) && g.dev.Readings[f].Status == backend.NotRead {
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
	if into.Set(f, r); r.OK() && into[f].Status.Broken() {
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

func (g *gpu) text(symbol string, f func() (string, nvml.Return)) string {
	if s, status := get(g, symbol, f); status == backend.OK {
		return backend.Text(s)
	}
	return ""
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
