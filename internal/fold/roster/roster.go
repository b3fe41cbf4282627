// Package roster remembers every GPU seen since boot, so that one which stops answering is
// reported under the identity that it had.
package roster

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// maxGPUs bounds the roster, should a driver keep inventing UUIDs.
const maxGPUs = 1024

// gone is the slot of a GPU that the driver no longer counts.
const gone = -1

// A GPU is what is remembered of one.
type GPU struct {
	backend.Identity
	Serial string       `json:"serial,omitempty"`
	VBIOS  string       `json:"vbios,omitempty"`
	Slot   int          `json:"slot"`
	Energy []EnergyMark `json:"energy,omitempty"`
}

// An EnergyMark is the energy counter at a time on the boot clock.
type EnergyMark struct {
	At          time.Duration `json:"at"`
	Millijoules float64       `json:"mj"`
}

// down returns the GPU as a device that could not be read.
func (g GPU) down(fault *backend.Fault) backend.Device {
	return backend.Device{Identity: g.Identity, Serial: g.Serial, VBIOS: g.VBIOS, Fault: fault}
}

// Reconcile completes the identities in the snapshot, appends the known GPUs that it lacks
// as devices that are down, and returns the new roster.
func Reconcile(known []GPU, s *backend.Snapshot) []GPU {
	if s.Fault != nil {
		for _, g := range known {
			s.Devices = append(s.Devices, g.down(s.Fault))
		}
		return known
	}

	rest := slices.Clone(known)
	claim := func(matches func(GPU) bool) (g GPU, ok bool) {
		i := slices.IndexFunc(rest, matches)
		if i >= 0 {
			g = rest[i]
			rest = slices.Delete(rest, i, i+1)
		}
		return g, i >= 0
	}
	var next []GPU
	for slot := range s.Devices {
		dev := &s.Devices[slot]
		if at := slices.IndexFunc(rest, func(g GPU) bool { return g.PCIBusID == dev.PCIBusID }); at >= 0 && dev.Asleep && dev.UUID == "" {
			dev.UUID = rest[at].UUID
		}
		switch {
		case dev.UUID == "":
		case slices.ContainsFunc(next, func(g GPU) bool { return g.UUID == dev.UUID }):
			*dev = backend.Device{Identity: backend.Identity{Index: dev.Index}, Fault: backend.Faultf(backend.Unknown, "it has the UUID of another GPU")}
		default:
			old, _ := claim(func(g GPU) bool { return g.UUID == dev.UUID })
			complete(dev, old)
			next = append(next, GPU{Identity: dev.Identity, Serial: cmp.Or(dev.Serial, old.Serial), VBIOS: cmp.Or(dev.VBIOS, old.VBIOS), Slot: slot, Energy: old.Energy})
		}
	}

	// A GPU that cannot say who it is, is taken for the one that was in its slot, or else for
	// the nearest that is unaccounted for: slots shift when another GPU leaves or returns.
	for distance := 0; distance <= maxGPUs && len(rest) > 0; distance++ {
		for slot := range s.Devices {
			dev := &s.Devices[slot]
			if dev.UUID != "" {
				continue
			}
			near := func(g GPU) bool { return g.Slot != gone && max(g.Slot-slot, slot-g.Slot) == distance }
			if old, ok := claim(func(g GPU) bool { return near(g) || distance == maxGPUs }); ok {
				if old.Slot != slot {
					old.Slot, old.Index = slot, slot
				}
				dev.Identity, dev.Serial, dev.VBIOS = old.Identity, old.Serial, old.VBIOS
				next = append(next, old)
			}
		}
	}

	for _, g := range rest[:min(len(rest), maxGPUs-len(next))] {
		g.Slot = gone
		next = append(next, g)
		s.Devices = append(s.Devices, g.down(backend.Faultf(backend.Missing, "the driver no longer counts it")))
	}
	return next
}

// complete fills the gaps in an identity from the last one. Without a minor number the
// GPU's series would have no name, or another GPU's.
func complete(dev *backend.Device, old GPU) {
	dev.Minor, dev.Name, dev.PCIBusID = cmp.Or(dev.Minor, old.Minor), cmp.Or(dev.Name, old.Name), cmp.Or(dev.PCIBusID, old.PCIBusID)
	if dev.Minor == "" && dev.Up() {
		*dev = backend.Device{Identity: dev.Identity, Fault: backend.Faultf(backend.Unknown, "cannot read its minor number")}
	}
	if !dev.Up() || dev.Asleep {
		dev.Serial, dev.VBIOS = cmp.Or(dev.Serial, old.Serial), cmp.Or(dev.VBIOS, old.VBIOS)
	}
}
