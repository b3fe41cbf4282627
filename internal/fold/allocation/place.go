package allocation

import (
	"cmp"
	"fmt"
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
}

// Slots returns the devices in the order of Slurm's indexes. It fails while a GPU has not said
// enough of itself, since every later index would be off.
func Slots(gres observed.Gres, snapshot *backend.Snapshot, devices []roster.Device) (slots []Slot, ok bool) {
	byPCI := gres.AutoDetect || len(gres.Files) == 0
	anyMIG := slices.ContainsFunc(devices, func(d roster.Device) bool { return d.MIG != nil })
	vague := func(card backend.Device) bool {
		return card.MIG() && card.InstanceStatus != backend.OK ||
			byPCI && (card.UUID == "" || card.PCIBusID == "" && len(snapshot.Devices) > 1 || !card.Up() && anyMIG)
	}
	if snapshot.Fault != nil || slices.ContainsFunc(snapshot.Devices, vague) {
		return nil, false
	}
	if byPCI {
		slots = detectedSlots(gres.Files, devices)
	} else {
		slots = listedSlots(gres.Files, devices)
	}
	for i := range slots {
		slots[i].Shards = (gres.Shards + len(slots) - 1 - i) / len(slots)
		if at := slices.IndexFunc(gres.ShardFiles, isFileOf(slots[i].Device)); at >= 0 {
			slots[i].Shards = gres.ShardFiles[at].Shards
		}
	}
	return slots, true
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

// placeJobs gives hooked jobs the devices that their notes name.
func (c *cycle) placeJobs() {
	for i := range c.Jobs {
		j := &c.Jobs[i]
		if j.Unplaced == nil {
			continue
		}
		if slots, ok := Slots(j.Unplaced.Gres, c.in.Snapshot, c.in.Devices); ok {
			c.place(j, *j.Unplaced, slots)
			j.Unplaced = nil
		} else if j.End != 0 && len(j.Holds) > 0 {
			j.Unplaced = nil // its processes were billed, and must not be again
		}
	}
}

func (c *cycle) place(j *job, note observed.JobNote, slots []Slot) {
	named, unknown := c.namedSlots(note, slots)
	shards := 0
	for _, slot := range named {
		shards += slot.Shards
		if h := j.holding(slot.Device.DeviceID); h != nil {
			h.Named = true
		} else {
			j.Holds = append(j.Holds, jobHold{hold: newHold(slot.Device.DeviceID, 0, note.At), Named: true})
		}
	}
	switch {
	case note.MPSPercent > 0:
		j.Share = min(float64(note.MPSPercent)/100, 1)
	case note.Shards > 0 && shards > 0:
		j.Share = min(float64(note.Shards)/float64(shards), 1)
	case note.Shards > 0 && len(named) > 0:
		j.Problem = Problem{Job: j.ID, Text: "it has shards, but the node's number of shards is unknown", Advice: "add Name=shard Count=N to gres.conf"}
	}
	if len(unknown) > 0 {
		j.Problem = Problem{
			Job: j.ID, Text: fmt.Sprintf("Slurm's GPU %s is not among those of the driver", strings.Join(unknown, ", ")),
			Advice: "compare gres.conf with nvidia-smi -L",
		}
	}
	if j.Share == 1 {
		c.displaceUnhooked(j, note)
	}
}

// namedSlots trusts UUIDs before indexes.
func (c *cycle) namedSlots(note observed.JobNote, slots []Slot) (named []Slot, unknown []string) {
	for _, uuid := range note.UUIDs {
		at := slices.IndexFunc(slots, func(s Slot) bool {
			d := s.Device
			return d != nil && (d.MIG == nil && d.GPU == uuid || d.MIG != nil && slices.Contains(d.MIG.UUIDs, uuid))
		})
		if at >= 0 {
			named = append(named, slots[at])
		} else {
			unknown = append(unknown, uuid)
		}
	}
	if len(note.Indexes) == 0 || note.Gres.Broken || len(note.UUIDs) > 0 && len(unknown) == 0 {
		return named, unknown
	}
	named, unknown = nil, nil
	for _, index := range note.Indexes {
		if index >= 0 && index < len(slots) && slots[index].Device != nil {
			named = append(named, slots[index])
		} else {
			unknown = append(unknown, fmt.Sprint(index))
		}
	}
	return named, unknown
}

// displaceUnhooked ends the jobs from before the hooks whose cgroup lingers on a device that is now another's.
func (c *cycle) displaceUnhooked(next *job, note observed.JobNote) {
	for i := range c.Jobs {
		j := &c.Jobs[i]
		taken := func(h jobHold) bool { return h.Since < note.At && next.holding(h.DeviceID) != nil }
		if !j.Hooked && !j.running && j.End == 0 && slices.ContainsFunc(j.Holds, taken) {
			j.End = note.At
		}
	}
}
