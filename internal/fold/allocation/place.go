package allocation

import (
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
)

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
		c.displaceByDevice(j, note)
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

// displaceByDevice ends the earlier jobs on a device where there are no indexes to compare, as without a hook.
func (c *cycle) displaceByDevice(next *job, note observed.JobNote) {
	for i := range c.Jobs {
		j := &c.Jobs[i]
		taken := func(h jobHold) bool { return h.Since < note.At && next.holding(h.DeviceID) != nil }
		if (len(j.Indexes) == 0 || len(next.Indexes) == 0) && !j.running && j.End == 0 && slices.ContainsFunc(j.Holds, taken) {
			j.displace(note.At)
		}
	}
}
