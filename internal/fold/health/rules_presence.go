package health

import (
	"fmt"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// The problems that say that the driver or a GPU is not there.
const (
	DriverDown = "driver_down"
	GPUDown    = "gpu_down"
	notStarted = "not_started"
)

func presenceRules() []rule {
	bus := observed.Sources{observed.FromBus}
	return []rule{
		{name: DriverDown, severity: Critical, host: findDriverDown, accept: acceptNoGPUs, endsOnRepair: true},
		{name: GPUDown, severity: Critical, gpu: findGPUDown, symptom: true},
		{name: notStarted, severity: Critical, sources: bus, topics: backend.NeedExcluded, gpu: findNotStarted, accept: acceptKernelLog, latches: true},
		{
			name: "too_few", severity: Critical, sources: bus,
			host: findTooFew, accept: acceptGPUCount, endsOnRepair: true, causedBy: []string{GPUDown, notStarted},
		},
	}
}

// busIsEmpty reports whether it is certain that the host has no NVIDIA GPU now.
func (j *judge) busIsEmpty() bool {
	return j.Bus.Stamp != "" && len(j.Bus.GPUs) == 0 && len(j.gpus) == 0
}

func findDriverDown(j *judge) finding {
	if j.Driver == nil {
		return finding{}
	}
	// The driver does not load on a host whose GPUs are all passed to VMs.
	allGivenAway := j.GivenAway > 0 && j.GivenAway == len(j.Bus.GPUs)
	if allGivenAway && j.Driver.Reason == backend.DriverNotLoaded {
		return finding{}
	}
	f := down("the driver", j.Driver)
	if j.busIsEmpty() && j.ExpectedGPUs == 0 {
		f.Advice = "the PCI bus shows no NVIDIA GPU, and an earlier boot had one: check the card's power and seating, or else " + f.Advice
		f.FromHistory = true
	}
	return f
}

func acceptNoGPUs(j *judge, _ Subject) {
	j.Memory.Count = 0
	j.Memory.Cards = nil
}

func findGPUDown(j *judge, g *gpu) finding {
	knownOnlyByProblem := g.dev.UUID != g.UUID
	switch {
	case g.dev.Up():
		return finding{}
	case j.Driver != nil, knownOnlyByProblem && j.hasUnplacedGPU():
		return finding{unknown: true}
	}
	f := down("it", g.dev.Fault)
	if f.Action == Reset {
		f.Advice = g.adviseReset()
	}
	if codes := j.graveXids(g.Subject); len(codes) > 0 {
		f.Cause += " after " + xidName(codes[0].Key)
	}
	return f
}

func down(who string, fault *backend.Fault) finding {
	action := Inspect
	switch fault.Reason {
	case backend.ResetRequired:
		action = Reset
	case backend.Lost, backend.Missing, backend.VersionMismatch:
		action = Reboot
	}
	cause := fmt.Sprintf("%s is down (%s)", who, fault.Reason)
	f := found(action, cause, fault.Advice()).withDetail(cause + ": " + fault.Detail)
	f.Reason = fault.Reason
	return f
}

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
	if _, onBus := bus.At(dev.PCIBusID); bus.Stamp != "" && !onBus {
		return backend.Faultf(backend.Lost, "it is gone from the PCI bus; %s", dev.Fault.Detail)
	}
	return dev.Fault
}

// hasUnplacedGPU reports whether the driver counts a GPU whose address is unknown, and which may thus be any.
func (j *judge) hasUnplacedGPU() bool {
	return slices.ContainsFunc(j.Devices, func(dev backend.Device) bool { return dev.PCIBusID == "" && !isMissing(&dev) })
}

func findNotStarted(j *judge, g *gpu) finding {
	if g.everCounted() {
		return finding{}
	}
	failed := find(j.Xids.FailedStarts, func(line observed.DeviceLine) bool {
		return line.Address == g.Address && (g.onBus || j.isUnacknowledged(g.Subject, line))
	})
	unbound := g.onBus && g.slot.Driver == ""
	mayBeFine := j.hasUnplacedGPU() || (j.Bus.Confined && failed == nil)
	const advice = "look for NVRM lines in `dmesg`; power the host off and on, and check the card's power and seating if it stays away"

	var f finding
	switch {
	case j.Driver != nil, mayBeFine && !unbound:
		return finding{unknown: true}
	case failed != nil:
		f = found(Inspect, "the driver failed to start it (RmInitAdapter)", advice)
		f.Line = failed.Line
		f.FromHistory = !g.onBus
	case unbound:
		f = found(Inspect, "it is on the PCI bus, and no driver has taken it",
			"if the card is not meant for NVIDIA's driver, as one that only drives a display, bind it to `pci-stub`; else "+advice)
	case g.onBus:
		f = found(Inspect, "it is on the PCI bus, and the driver does not count it", advice)
	default:
		return finding{}
	}
	if card := j.cardOf(g.Subject); card.UUID != "" {
		f.Detail += "; it was " + card.describe()
	}
	return f
}

func findTooFew(j *judge) finding {
	if j.Driver != nil || j.Bus.Confined {
		return finding{unknown: true}
	}
	// Any GPU that is given away counts towards the flag, but only a remembered one towards an earlier boot's number.
	s, short := expectation{
		flag: float64(j.ExpectedGPUs - j.GivenAway),
		best: float64(j.Memory.Count - j.explainedAbsences()),
	}.compare(float64(j.countedGPUs()), "GPUs")
	if !short {
		return finding{}
	}
	cause := "the driver counts " + s.words
	f := found(Inspect, cause, "look for the card in `lspci -d 10de:` and `dmesg`, and check its power and seating").withDetail(cause + j.listGoneCards())
	switch {
	case s.ofFlag:
		return f
	case j.Failures.Of(observed.FromBus): // the others may be given away
		return finding{unknown: true}
	default:
		return f.withSeverity(Warning).fromHistory()
	}
}

// explainedAbsences counts the remembered cards that are given away, and the GPUs that left in this boot, which are down.
func (j *judge) explainedAbsences() (count int) {
	for _, c := range j.Memory.Cards {
		if j.Bus.GivenAway(c.Address) {
			count++
		}
	}
	for _, g := range j.gpus {
		if isMissing(g.dev) {
			count++
		}
	}
	return count
}

func (j *judge) listGoneCards() string {
	var names []string
	for _, c := range j.Memory.Cards {
		if j.isGone(c) && !j.Bus.GivenAway(c.Address) {
			names = append(names, c.describe()+" at "+c.Address)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; gone: " + ListSome(names, 8)
}

func acceptGPUCount(j *judge, _ Subject) {
	j.Memory.Count = 0
	j.rememberCards()
}
