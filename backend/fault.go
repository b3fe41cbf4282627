package backend

import (
	"errors"
	"fmt"
)

// A Reason says why the driver or a GPU is down. It is the value of a metric label.
type Reason string

// The reasons.
const (
	LibraryNotFound   Reason = "library_not_found"
	DriverNotLoaded   Reason = "driver_not_loaded"
	VersionMismatch   Reason = "version_mismatch"
	Forbidden         Reason = "no_permission"
	Timeout           Reason = "timeout"
	Crashed           Reason = "crashed"
	Lost              Reason = "lost"
	ResetRequired     Reason = "reset_required"
	Missing           Reason = "missing"
	EngineUnreachable Reason = "hostengine_unreachable"
	Unknown           Reason = "unknown"
)

// A Fault is why the driver or a GPU could not be read.
type Fault struct {
	Reason Reason `json:"reason,omitzero"`
	Detail string `json:"detail,omitzero"`
	// Fix is set if the usual advice for the reason does not apply.
	Fix string `json:"fix,omitzero" anonymize:"no"`
}

// Faultf returns a Fault with a formatted detail.
func Faultf(reason Reason, format string, args ...any) *Fault {
	return &Fault{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// AsFault returns the Fault in err, wraps any other error as Unknown, and keeps nil.
func AsFault(err error) *Fault {
	if err == nil {
		return nil
	}
	if f, ok := errors.AsType[*Fault](err); ok {
		return f
	}
	return &Fault{Reason: Unknown, Detail: err.Error()}
}

func (f *Fault) Error() string { return f.Detail }

// Advice says what an operator can do about the fault.
func (f *Fault) Advice() string {
	if f.Fix != "" {
		return f.Fix
	}
	switch f.Reason {
	case LibraryNotFound:
		return "install the NVIDIA package that provides it, then run ldconfig; or name its directory with --backend.library-path"
	case DriverNotLoaded:
		return "load the driver with `modprobe nvidia`, and run nvidia-smi once as root to create /dev/nvidia*"
	case VersionMismatch:
		return "the driver was upgraded while loaded: reboot, or reload the nvidia kernel modules"
	case Forbidden:
		return "run as root, or grant access to /dev/nvidia*"
	case Timeout:
		return "look for Xid lines in `dmesg`; reset the GPU or reboot if it lasts, or raise --backend.timeout"
	case Crashed:
		return "check that nvidia-smi works, and reinstall the driver if not; --log.level=debug shows the trace"
	case Lost, Missing:
		return "look for Xid lines in `dmesg`, then reboot; check the card's power and seating if it recurs"
	case ResetRequired:
		return "drain the GPU, then reset it; `gpu-textfile-collector check` prints the command"
	case EngineUnreachable:
		return "run `systemctl start nvidia-dcgm`, or correct --backend.dcgm.address"
	default:
		return "check that nvidia-smi works, and look for NVRM lines in `dmesg`"
	}
}
