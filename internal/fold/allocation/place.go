package allocation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/observed"
)

// placeJobs gives hooked jobs the devices that their notes name.
func (c *cycle) placeJobs() {
	for i := range c.Jobs {
		j := &c.Jobs[i]
		if j.Unplaced == nil {
			continue
		}
		note := *j.Unplaced
		slots, complete := Slots(note.Gres, c.in.Snapshot, c.in.Devices)
		switch named, unknown := namedSlots(note, slots); {
		case complete || len(named) > 0 && len(unknown) == 0:
			j.Unplaced, j.Problem = nil, problemOf(note)
			j.place(note, named, unknown, c.last)
			if len(unknown) == 0 {
				c.displaceEarlier(j, note, c.Jobs[:i])
			}
		case j.End != 0 && len(j.Holds) > 0:
			j.Unplaced = nil // its processes were billed, and must not be again
		case c.in.Snapshot.Fault == nil && j.Problem.Text == "":
			j.Problem = Problem{
				Job: j.ID, Text: "its GPUs are known only from its processes, until the driver answers for every GPU",
				Advice: "mend the GPU that is down, or name the GPUs' files in gres.conf",
			}
		}
	}
}

// place bills the job from its prolog on, but none of its time before the last cycle as idle.
func (j *job) place(note observed.JobNote, named []Slot, unknown []string, last time.Duration) {
	shards := 0
	for _, slot := range named {
		shards += slot.Shards
		if h := j.holding(slot.Device.DeviceID); h != nil {
			h.Named = true
		} else {
			h := newHold(slot.Device.DeviceID, 0, note.At)
			h.Worked = max(note.At, last)
			j.Holds = append(j.Holds, jobHold{hold: h, Named: true})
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
}

// namedSlots trusts UUIDs before indexes.
func namedSlots(note observed.JobNote, slots []Slot) (named []Slot, unknown []string) {
	for _, uuid := range note.UUIDs {
		at := slices.IndexFunc(slots, func(s Slot) bool {
			d := s.Device
			return d != nil && (d.MIG == nil && d.GPU == uuid || d.MIG != nil && slices.Contains(d.MIG.UUIDs.List(), uuid))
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
		if index >= 0 && index < len(slots) && slots[index].Device != nil && !slots[index].Unsure {
			named = append(named, slots[index])
		} else {
			unknown = append(unknown, fmt.Sprint(index))
		}
	}
	return named, unknown
}

// displaceEarlier ends the jobs that had no epilog, and that Slurm cannot still have on the next
// one's devices. One that shows any sign of life stays, in case the note is wrong.
func (c *cycle) displaceEarlier(next *job, note observed.JobNote, earlier []job) {
	for i := range earlier {
		j := &earlier[i]
		if j.End != 0 || j.running || j.populated || next.Share != 1 && (j.Share != 1 || note.MayShare) {
			continue
		}
		// Slurm's own numbers hold even where we take them for the wrong GPUs.
		overlaps := slices.ContainsFunc(j.Indexes, func(index int) bool { return slices.Contains(next.Indexes, index) })
		if len(j.Indexes) == 0 || len(next.Indexes) == 0 {
			overlaps = slices.ContainsFunc(j.Holds, func(h jobHold) bool { return next.holding(h.DeviceID) != nil })
		}
		if overlaps {
			c.displace(j, note.At)
		}
	}
}
