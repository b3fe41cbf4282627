package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// The rules on whether the driver and the GPUs are there at all.

const maxCards = 1024

func driverDown(j *judge) finding {
	if j.Driver == nil {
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
		return down("it", g.dev.Fault)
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
		f.Acknowledgeable = !g.onBus
	} else if !g.onBus {
		return finding{}
	}
	if c := j.Memory.cardOf(g.Subject); c.UUID != "" {
		f.Detail += "; it was " + c.describe()
	}
	return f
}

func (c Card) describe() string {
	if c.Serial == "" {
		return c.UUID
	}
	return c.UUID + " with serial " + c.Serial
}

// present is the number of GPUs that the driver counts.
func (j *judge) present() (n int) {
	for i := range j.Devices {
		if !missing(&j.Devices[i]) {
			n++
		}
	}
	return n
}

// accounted also has the GPUs that went in this boot, which are down, and those given away.
func (j *judge) accounted() int {
	n := j.givenAway
	for _, g := range j.gpus {
		if g.counted() {
			n++
		}
	}
	return n
}

func tooFew(j *judge) finding {
	const advice = "look for the card in `lspci -d 10de:` and `dmesg`, and check its power and seating"
	switch {
	case j.Driver != nil || j.Bus.Confined:
		return finding{unknown: true}
	case j.present() < j.ExpectedGPUs:
		return found(Inspect, fmt.Sprintf("the driver counts %d of the %d GPUs that are expected%s", j.present(), j.ExpectedGPUs, j.gone()), advice)
	case j.accounted() >= j.Memory.Count:
		return finding{}
	case j.Failures.Of(observed.FromBus): // the others may be given away
		return finding{unknown: true}
	}
	f := found(Inspect, fmt.Sprintf("the driver counts %d of the %d GPUs of an earlier boot%s", j.present(), j.Memory.Count, j.gone()), advice)
	f.Severity = Warning
	return f.fromHistory()
}

// gone names the remembered cards that are not there.
func (j *judge) gone() string {
	var names []string
	for _, c := range j.Memory.Cards {
		if j.lacks(c) && !j.Bus.GivenAway(c.Address) && len(names) < 8 {
			names = append(names, c.describe()+" at "+c.Address)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; gone: " + strings.Join(names, ", ")
}

// lacks knows a card by its address while the GPU there cannot say who it is.
func (j *judge) lacks(c Card) bool {
	for i := range j.Devices {
		if dev := &j.Devices[i]; !missing(dev) && (dev.UUID == c.UUID || dev.UUID == "" && cmp.Or(dev.PCIBusID, c.Address) == c.Address) {
			return false
		}
	}
	return true
}

// rememberCards adds the GPUs to the memory. It drops a card only once another has made up for it.
func (j *judge) rememberCards() {
	if j.Driver != nil {
		return
	}
	m := &j.Memory
	for _, g := range j.gpus {
		if g.UUID == "" || missing(g.dev) {
			continue
		}
		if m.card(g.UUID) == nil && len(m.Cards) < maxCards {
			m.Cards = append(m.Cards, Card{UUID: g.UUID})
		}
		if c := m.card(g.UUID); c != nil {
			if g.Address != "" && g.Address != c.Address {
				c.Address, c.Best = g.Address, Link{}
			}
			c.Model, c.Serial = cmp.Or(g.dev.Name, c.Model), cmp.Or(g.dev.Serial, c.Serial)
		}
	}
	if j.present() >= m.Count {
		m.Count, m.Cards = j.present(), slices.DeleteFunc(m.Cards, j.lacks)
	}
}

func forgetCount(j *judge, _ *gpu) {
	j.Memory.Count = j.present()
	j.rememberCards()
}
