package nvml

import (
	"sync"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// A gpu is one GPU for the length of one read.
type gpu struct {
	*Backend
	handle nvml.Device
	req    *backend.Request
	dev    *backend.Device
	// down holds the first return code which said that the whole GPU is gone.
	down atomic.Int32
}

func (g *gpu) read(req *backend.Request, dev *backend.Device) error {
	g.req, g.dev = req, dev
	g.readEnergy()
	g.readModes()
	g.readProcesses()

	// Each direction blocks for 20 ms, so they overlap with each other and with the rest.
	var slow sync.WaitGroup
	defer slow.Wait() // also on a panic
	for field, counter := range map[backend.Field]nvml.PcieUtilCounter{
		backend.PCIeTransmit: nvml.PCIE_UTIL_TX_BYTES,
		backend.PCIeReceive:  nvml.PCIE_UTIL_RX_BYTES,
	} {
		if g.lacks(field) {
			slow.Go(func() { scalarOf(g, field, "nvmlDeviceGetPcieThroughput", g.handle.GetPcieThroughput, counter) })
		}
	}
	g.readDevice()
	g.readClocks()
	g.readPCIe()
	g.readECC()
	g.readFieldValues()
	g.readLinks()
	g.readInstances()
	g.readProfiling()
	slow.Wait()
	return g.err()
}

func (g *gpu) err() error {
	if ret := nvml.Return(g.down.Load()); ret != nvml.SUCCESS {
		return g.fault("cannot read the GPU", ret)
	}
	return nil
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

// set stores a reading if it is lacking: a call may return more than was asked for.
func (g *gpu) set(f backend.Field, r backend.Reading) {
	if g.lacks(f) {
		g.dev.Readings.Set(f, r)
	}
}

// status classifies a return code, and notes one that concerns the whole GPU.
func (g *gpu) status(ret nvml.Return) backend.Status {
	switch ret {
	case nvml.SUCCESS:
		return backend.OK
	case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_DEPRECATED:
		return backend.Unsupported
	case nvml.ERROR_NO_PERMISSION:
		return backend.NoPermission
	case nvml.ERROR_GPU_IS_LOST, nvml.ERROR_RESET_REQUIRED:
		g.down.CompareAndSwap(0, int32(ret))
	}
	return backend.Failed
}

// call runs a driver call, unless the library lacks its symbol or the GPU is already down.
// The binding panics when a count grows between its two C calls. The C side is done by
// then, so it is safe to try once more.
func (g *gpu) call(symbol string, f func() nvml.Return) backend.Status {
	if !g.has(symbol) {
		return backend.Unsupported
	}
	for range 2 {
		if g.down.Load() != 0 {
			break
		}
		if ret, returned := attempt(f); returned {
			return g.status(ret)
		}
	}
	return backend.Failed
}

func attempt(f func() nvml.Return) (ret nvml.Return, returned bool) {
	defer func() { returned = recover() == nil }()
	return f(), true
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
		g.set(field, read(g, symbol, f))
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
	g.set(first, reading(a, status))
	g.set(second, reading(b, status))
}
