package nvml

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

// fault describes a return code that takes down the driver or a GPU.
func (b *Backend) fault(what string, ret nvml.Return) *backend.Fault {
	reason := backend.Unknown
	switch ret {
	case nvml.ERROR_DRIVER_NOT_LOADED:
		reason = backend.DriverNotLoaded
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		reason = backend.VersionMismatch
	case nvml.ERROR_NO_PERMISSION:
		reason = backend.Forbidden
	case nvml.ERROR_TIMEOUT:
		reason = backend.Timeout
	case nvml.ERROR_GPU_IS_LOST:
		reason = backend.Lost
	case nvml.ERROR_RESET_REQUIRED:
		reason = backend.ResetRequired
	case nvml.ERROR_GPU_NOT_FOUND:
		reason = backend.Missing
	}
	if !b.has("nvmlErrorString") {
		return backend.Faultf(reason, "%s: NVML error %d", what, int(ret))
	}
	return backend.Faultf(reason, "%s: %s (NVML error %d)", what, backend.Text(ret.Error()), int(ret))
}

// err returns why the GPU as a whole is down, if a call has said so.
func (g *gpu) err() error {
	switch {
	case g.lost:
		return g.fault("cannot read the GPU", nvml.ERROR_GPU_IS_LOST)
	case g.needsReset:
		return g.fault("cannot read the GPU", nvml.ERROR_RESET_REQUIRED)
	default:
		return nil
	}
}

// status classifies the return code of a call, and notes a failure.
func (g *gpu) status(call string, ret nvml.Return) backend.Status {
	switch ret {
	case nvml.SUCCESS:
		return backend.OK
	case nvml.ERROR_NOT_SUPPORTED, nvml.ERROR_FUNCTION_NOT_FOUND, nvml.ERROR_DEPRECATED:
		return backend.Unsupported
	case nvml.ERROR_GPU_IS_LOST:
		g.lost = true
	case nvml.ERROR_RESET_REQUIRED:
		g.needsReset = true
	}
	g.noteFailure(call, ret)
	if ret == nvml.ERROR_NO_PERMISSION {
		return backend.NoPermission
	}
	return backend.Failed
}

func (g *gpu) noteFailure(call string, ret nvml.Return) {
	if g.dev != nil {
		g.dev.NoteFailure(call, int(ret))
	}
}

// upTo fails a value that the call cannot truthfully have given, and notes the call.
func (g *gpu) upTo(call string, r backend.Reading, high float64) backend.Reading {
	checked := r.Within(0, high)
	if r.OK() && !checked.OK() {
		g.noteFailure(call, nvml.SUCCESS)
	}
	return checked
}

// call runs a driver call, unless the library lacks its symbol or the GPU is lost. A GPU that
// needs a reset is still asked, since its memory errors and recovery action tell why.
//
// The binding panics when a count grows between its two C calls. The C side is done by
// then, so it is safe to try once more.
func (g *gpu) call(symbol string, f func() nvml.Return) backend.Status {
	if !g.has(symbol) {
		return backend.Unsupported
	}
	if g.lost {
		return backend.Failed
	}
	for range 2 {
		if ret, returned := g.attempt(symbol, f); returned {
			return g.status(symbol, ret)
		}
	}
	return g.status(symbol, nvml.ERROR_INSUFFICIENT_SIZE)
}

// callLocked is call under a lock. If another GPU's call hangs with the lock, this one is not made.
func (g *gpu) callLocked(lock *callLock, symbol string, f func() nvml.Return) backend.Status {
	status := backend.Failed
	if !lock.run(func() { status = g.call(symbol, f) }) {
		g.dev.NoteFailure(symbol, backend.CodeBlocked)
	}
	return status
}

func (g *gpu) attempt(symbol string, f func() nvml.Return) (ret nvml.Return, returned bool) {
	defer func() { returned = recover() == nil }()
	g.timed(symbol, func() { ret = f() })
	return ret, true
}

func (g *gpu) timed(symbol string, f func()) {
	begin := time.Now()
	f()
	if g.request.TimeCalls {
		g.calls = append(g.calls, backend.Call{Name: symbol, Took: time.Since(begin)})
	}
}
