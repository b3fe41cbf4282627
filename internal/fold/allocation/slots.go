package allocation

import (
	"cmp"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

// A Slot is what one of Slurm's indexes stands for.
type Slot struct {
	// Device is nil if the driver has none such.
	Device *roster.Device
	// Shards is how many it is cut into, or 0.
	Shards int
	Unsure bool
}

// Slots returns the devices in the order of Slurm's indexes. It is not complete while a GPU has
// not said enough of itself, and the slots that may be off because of that are Unsure.
func Slots(gres observed.Gres, snapshot *backend.Snapshot, devices []roster.Device) (slots []Slot, complete bool) {
	if snapshot.Fault != nil {
		return nil, false
	}
	byPCI := gres.AutoDetect || len(gres.Files) == 0
	anyMIG := slices.ContainsFunc(devices, func(d roster.Device) bool { return d.MIG != nil })
	noInstances := func(card backend.Device) bool { return card.MIG() && card.InstanceStatus != backend.OK }
	firstVague := slices.IndexFunc(snapshot.Devices, func(card backend.Device) bool {
		return noInstances(card) || card.UUID == "" || byPCI && (card.PCIBusID == "" && len(snapshot.Devices) > 1 || !card.Up() && anyMIG)
	})
	count := len(gres.Files)
	if byPCI {
		slots = detectedSlots(gres.Files, devices)
		count = len(slots)
	} else {
		slots = listedSlots(gres.Files, devices)
	}
	for _, card := range snapshot.Devices {
		if byPCI && card.UUID == "" {
			count++
		}
	}
	for i := range slots {
		s := &slots[i]
		s.Shards = (gres.Shards + count - 1 - i) / count
		if at := slices.IndexFunc(gres.ShardFiles, isFileOf(s.Device)); at >= 0 {
			s.Shards = gres.ShardFiles[at].Shards
		}
		// The driver lists the GPUs in PCI order too, so those before the vague one keep their indexes.
		before := func(card backend.Device) bool { return card.UUID == s.Device.GPU }
		s.Unsure = firstVague >= 0 && (s.Device == nil || noInstances(*s.Device.Card) ||
			byPCI && (i > 0 && slots[i-1].Unsure || !slices.ContainsFunc(snapshot.Devices[:firstVague], before)))
	}
	return slots, firstVague < 0
}

func isFileOf(d *roster.Device) func(observed.GresFile) bool {
	return func(f observed.GresFile) bool {
		return d != nil && f.Minor == d.Card.Minor && (f.Instance == "" || f.Instance == d.Instance)
	}
}

func listedSlots(files []observed.GresFile, devices []roster.Device) []Slot {
	slots := make([]Slot, len(files))
	for i, f := range files {
		for k := range devices {
			// A GPU that was replaced may have left its minor number to the new one.
			if d := &devices[k]; d.Card.Minor == f.Minor && d.Instance == f.Instance && (slots[i].Device == nil || d.Card.Up()) {
				slots[i].Device = d
			}
		}
	}
	return slots
}

// detectedSlots lists whole GPUs and MIG instances in PCI order. Slurm leaves out those that files lack.
func detectedSlots(files []observed.GresFile, devices []roster.Device) (slots []Slot) {
	for i := range devices {
		d := &devices[i]
		partitioned := d.MIG == nil && len(d.Card.Instances) > 0
		if !partitioned && (len(files) == 0 || slices.ContainsFunc(files, isFileOf(d))) {
			slots = append(slots, Slot{Device: d})
		}
	}
	slices.SortStableFunc(slots, func(a, b Slot) int {
		x, y := a.Device, b.Device
		return cmp.Or(strings.Compare(x.Card.PCIBusID, y.Card.PCIBusID), len(x.Instance)-len(y.Instance), strings.Compare(x.Instance, y.Instance))
	})
	return slots
}
