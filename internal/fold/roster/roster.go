// Package roster remembers every GPU seen since boot, so that one which stops answering is
// reported under the identity that it had.
package roster

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// maxGPUs limits the roster's size, in case a driver keeps giving new UUIDs.
const maxGPUs = 1024

// gone is the slot of a GPU that the driver no longer counts.
const gone = -1

// A GPU is one entry of the roster. Slot is its position in the driver's list.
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

	m := matcher{unmatched: slices.Clone(known)}
	for slot := range s.Devices {
		m.matchByUUID(&s.Devices[slot], slot)
	}
	m.matchBySlot(s.Devices)

	missing := m.unmatched[:min(len(m.unmatched), maxGPUs-len(m.roster))]
	for _, g := range missing {
		g.Slot = gone
		m.roster = append(m.roster, g)
		s.Devices = append(s.Devices, g.down(backend.Faultf(backend.Missing, "the driver no longer counts it")))
	}
	return m.roster
}

// A matcher pairs the driver's devices with the known GPUs.
type matcher struct {
	// unmatched are the known GPUs that no device has been paired with yet.
	unmatched []GPU
	// roster is the result so far.
	roster []GPU
}

// take removes the first unmatched GPU that matches, and returns it.
func (m *matcher) take(matches func(GPU) bool) (GPU, bool) {
	i := slices.IndexFunc(m.unmatched, matches)
	if i < 0 {
		return GPU{}, false
	}
	g := m.unmatched[i]
	m.unmatched = slices.Delete(m.unmatched, i, i+1)
	return g, true
}

// matchByUUID adds a device to the roster if its UUID is known.
func (m *matcher) matchByUUID(dev *backend.Device, slot int) {
	if dev.Asleep && dev.UUID == "" {
		// A sleeping GPU is not opened, so only its PCI address is known.
		if i := slices.IndexFunc(m.unmatched, func(g GPU) bool { return g.PCIBusID == dev.PCIBusID }); i >= 0 {
			dev.UUID = m.unmatched[i].UUID
		}
	}
	if dev.UUID == "" {
		return
	}
	sameUUID := func(g GPU) bool { return g.UUID == dev.UUID }
	if slices.ContainsFunc(m.roster, sameUUID) {
		fault := backend.Faultf(backend.Unknown, "it has the UUID of another GPU")
		*dev = backend.Device{Identity: backend.Identity{Index: dev.Index}, Fault: fault}
		return
	}
	old, _ := m.take(sameUUID)
	completeIdentity(dev, old)
	m.roster = append(m.roster, GPU{
		Identity: dev.Identity,
		Serial:   cmp.Or(dev.Serial, old.Serial),
		VBIOS:    cmp.Or(dev.VBIOS, old.VBIOS),
		Slot:     slot,
		Energy:   old.Energy,
	})
}

// matchBySlot gives each device without a UUID the identity of the GPU that was in its slot, or
// else of the nearest unmatched one: slots shift when another GPU leaves or returns. The last
// round also takes GPUs that were gone.
func (m *matcher) matchBySlot(devices []backend.Device) {
	for distance := 0; distance <= maxGPUs && len(m.unmatched) > 0; distance++ {
		lastRound := distance == maxGPUs
		for slot := range devices {
			dev := &devices[slot]
			if dev.UUID != "" {
				continue
			}
			old, found := m.take(func(g GPU) bool {
				atDistance := g.Slot != gone && max(g.Slot-slot, slot-g.Slot) == distance
				return atDistance || lastRound
			})
			if !found {
				continue
			}
			if old.Slot != slot {
				old.Slot = slot
				old.Index = slot
			}
			dev.Identity = old.Identity
			dev.Serial = old.Serial
			dev.VBIOS = old.VBIOS
			m.roster = append(m.roster, old)
		}
	}
}

// completeIdentity fills in what could not be read from the GPU's last identity. A GPU without a
// minor number counts as down, since its series would have no label, or that of another GPU.
func completeIdentity(dev *backend.Device, old GPU) {
	dev.Minor = cmp.Or(dev.Minor, old.Minor)
	dev.Name = cmp.Or(dev.Name, old.Name)
	dev.PCIBusID = cmp.Or(dev.PCIBusID, old.PCIBusID)
	if dev.Minor == "" && dev.Up() {
		*dev = backend.Device{Identity: dev.Identity, Fault: backend.Faultf(backend.Unknown, "cannot read its minor number")}
	}
	if !dev.Up() || dev.Asleep {
		dev.Serial = cmp.Or(dev.Serial, old.Serial)
		dev.VBIOS = cmp.Or(dev.VBIOS, old.VBIOS)
	}
}
