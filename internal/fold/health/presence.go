package health

import (
	"fmt"
	"slices"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// The rules on whether the driver and the GPUs are there at all.

func driverDown(j *judge) finding {
	// The driver does not load on a host whose GPUs are all passed to VMs.
	if j.Driver == nil || j.noGPU() || j.Driver.Reason == backend.DriverNotLoaded && j.givenAway > 0 && j.givenAway == len(j.Bus.GPUs) {
		return finding{}
	}
	return down("the driver", j.Driver)
}

func gpuDown(j *judge, g *gpu) finding {
	switch {
	case g.dev.Up():
		return finding{}
	case j.Driver != nil, j.Bus.Confined && missing(g.dev):
		return finding{unknown: true}
	default:
		f := down("it", g.dev.Fault)
		if f.Action == Reset {
			f.Advice = g.adviseReset()
		}
		return f
	}
}

func down(who string, fault *backend.Fault) finding {
	f := found(Inspect, fmt.Sprintf("%s is down (%s): %s", who, fault.Reason, fault.Detail), fault.Advice())
	switch f.Reason = fault.Reason; f.Reason {
	case backend.ResetRequired:
		f.Action = Reset
	case backend.Lost, backend.Missing, backend.VersionMismatch:
		f.Action = Reboot
	}
	return f
}

func missing(dev *backend.Device) bool { return !dev.Up() && dev.Fault.Reason == backend.Missing }

// Lost returns the fault of a GPU that fell off the bus, for which the driver often names no
// cause. It returns any other fault as it is.
func Lost(dev *backend.Device, bus observed.Bus, log xid.Log) *backend.Fault {
	if dev.Up() || dev.Fault.Reason != backend.Unknown || dev.PCIBusID == "" {
		return dev.Fault
	}
	for _, c := range log.Counts {
		if c.Code == xid.FellOffTheBus && !c.Switch && xid.GPUAt([]backend.Device{*dev}, c.Address) != nil {
			return backend.Faultf(backend.Lost, "the kernel log says that it fell off the bus; %s", dev.Fault.Detail)
		}
	}
	if _, there := bus.At(dev.PCIBusID); bus.Stamp != "" && !there {
		return backend.Faultf(backend.Lost, "it is gone from the PCI bus; %s", dev.Fault.Detail)
	}
	return dev.Fault
}

func notStarted(j *judge, g *gpu) finding {
	if g.counted() {
		return finding{}
	}
	// A GPU that could not say where it is may be this one.
	nameless := slices.ContainsFunc(j.Devices, func(dev backend.Device) bool { return dev.PCIBusID == "" && !missing(&dev) })
	unbound := g.onBus && g.slot.Driver == ""
	if j.Driver != nil || !unbound && (nameless || j.Bus.Confined) {
		return finding{unknown: true}
	}

	f := found(Inspect, "it is on the PCI bus, and the driver does not count it",
		"look for NVRM lines in `dmesg`; power the host off and on, and check the card's power and seating if it stays away")
	if unbound {
		f.Detail = "it is on the PCI bus, and no driver has taken it"
	}
	at := slices.IndexFunc(j.Xids.FailedStarts, func(s observed.FailedStart) bool { return s.Address == g.Address })
	if at >= 0 && (g.onBus || j.Xids.FailedStarts[at].Sequence >= j.Memory.mark(logMark(g))) {
		f.Detail, f.Line = "the driver failed to start it (RmInitAdapter)", j.Xids.FailedStarts[at].Line
		f.FromHistory = !g.onBus
	} else if !g.onBus {
		return finding{}
	}
	if c := j.Memory.cardOf(g.Subject); c.UUID != "" {
		f.Detail += "; it was " + c.describe()
	}
	return f
}

// IndexOf returns the driver's number for a GPU, or "" if the driver is down or does not count it.
func IndexOf(dev *backend.Device, driver *backend.Fault) string {
	if driver != nil || missing(dev) {
		return ""
	}
	return strconv.Itoa(dev.Index)
}

func (j *judge) noGPU() bool {
	return j.Bus.Stamp != "" && len(j.Bus.GPUs)+len(j.gpus)+j.Memory.Count+j.ExpectedGPUs == 0
}
