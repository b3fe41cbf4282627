package allocation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

// resolveDevices gives hooked jobs the devices that their prologs named.
func (c *cycle) resolveDevices() {
	for i := range c.Jobs {
		if j := &c.Jobs[i]; j.Unresolved != nil {
			c.resolveJob(j, c.Jobs[:i])
		}
	}
}

func (c *cycle) resolveJob(j *job, earlier []job) {
	note := *j.Unresolved
	numbering := NumberGPUs(note.Gres, c.in.Snapshot, c.in.Devices)
	found, unknown := numbering.lookUp(note)
	foundAll := len(found) > 0 && len(unknown) == 0

	switch {
	case numbering.Complete || foundAll:
		j.Unresolved = nil
		j.Problem = problemOf(note)
		j.assignHookDevices(found, note.At, c.previous)
		j.setShare(note, found)
		if len(unknown) > 0 {
			j.Problem = numbering.problemWith(j.ID, unknown)
			return
		}
		c.endReplacedJobs(j, note, earlier)
	case j.ended() && len(j.Devices) > 0:
		j.Unresolved = nil // it was billed by its processes, and must not be billed again
	case c.in.Snapshot.Fault == nil && j.Problem.Text == "":
		j.Problem = Problem{
			Job: j.ID, Text: "its GPUs are known only from its processes, until the driver answers for every GPU",
			Advice: "fix the GPU that is down, or name the GPUs' files in gres.conf",
		}
	}
}

// assignHookDevices bills the job from its start, but none of its time before the previous cycle as idle.
func (j *job) assignHookDevices(gpus []SlurmGPU, start, previousCycle time.Duration) {
	for _, gpu := range gpus {
		if d := j.findDevice(gpu.Device.DeviceID); d != nil {
			d.FromHook = true
			continue
		}
		a := newAssignment(gpu.Device.DeviceID, 0, start)
		a.LastActive = max(start, previousCycle)
		j.Devices = append(j.Devices, jobDevice{assignment: a, FromHook: true})
	}
}

func (j *job) setShare(note observed.JobNote, gpus []SlurmGPU) {
	shards := 0
	for _, gpu := range gpus {
		shards += gpu.Shards
	}
	switch {
	case note.MPSPercent > 0:
		j.Share = min(float64(note.MPSPercent)/100, 1)
	case note.Shards > 0 && shards > 0:
		j.Share = min(float64(note.Shards)/float64(shards), 1)
	case note.Shards > 0 && len(gpus) > 0:
		j.Problem = Problem{Job: j.ID, Text: "it has shards, but the node's number of shards is unknown", Advice: "add Name=shard Count=N to gres.conf"}
	}
}

func (n Numbering) problemWith(job string, unknown []string) Problem {
	if n.Doubt.Text != "" {
		return Problem{Job: job, Text: "its GPUs are known only from its processes: " + n.Doubt.Text, Advice: n.Doubt.Advice}
	}
	return Problem{
		Job: job, Text: fmt.Sprintf("Slurm's GPU %s is not among those of the driver", strings.Join(unknown, ", ")),
		Advice: "compare gres.conf with nvidia-smi -L",
	}
}

// lookUp returns the GPUs that a note names, and the names that match none. It prefers UUIDs to indexes.
func (n Numbering) lookUp(note observed.JobNote) (found []SlurmGPU, unknown []string) {
	found, unknown = n.lookUpUUIDs(note.UUIDs)
	foundAll := len(found) > 0 && len(unknown) == 0
	indexesUsable := len(note.Indexes) > 0 && !note.Gres.Broken
	someFoundDespiteDoubt := len(found) > 0 && n.Doubt.Text != ""
	if foundAll || someFoundDespiteDoubt || !indexesUsable {
		return found, unknown
	}
	return n.lookUpIndexes(note.Indexes)
}

func (n Numbering) lookUpUUIDs(uuids []string) (found []SlurmGPU, unknown []string) {
	for _, uuid := range uuids {
		i := slices.IndexFunc(n.GPUs, func(gpu SlurmGPU) bool { return hasUUID(gpu.Device, uuid) })
		if i >= 0 {
			found = append(found, n.GPUs[i])
		} else {
			unknown = append(unknown, uuid)
		}
	}
	return found, unknown
}

func hasUUID(d *roster.Device, uuid string) bool {
	switch {
	case d == nil:
		return false
	case d.MIG != nil:
		return slices.Contains(d.MIG.UUIDs.List(), uuid)
	default:
		return d.GPU == uuid
	}
}

func (n Numbering) lookUpIndexes(indexes []int) (found []SlurmGPU, unknown []string) {
	for _, index := range indexes {
		inRange := index >= 0 && index < len(n.GPUs)
		if inRange && n.GPUs[index].Device != nil && !n.GPUs[index].Unsure {
			found = append(found, n.GPUs[index])
		} else {
			unknown = append(unknown, strconv.Itoa(index))
		}
	}
	return found, unknown
}

// endReplacedJobs ends the earlier jobs whose GPU Slurm has given to a new one, although their
// epilog never ran. A job that still has a process stays, in case the note is wrong.
func (c *cycle) endReplacedJobs(started *job, note observed.JobNote, earlier []job) {
	for i := range earlier {
		j := &earlier[i]
		alive := j.hasGPUProcess || j.hasAnyProcess
		heldWhole := j.Share == 1 && !note.MayShare
		cannotShare := started.Share == 1 || heldWhole
		if !j.ended() && !alive && cannotShare && j.overlaps(started) {
			c.endWithoutEpilog(j, note.At)
		}
	}
}

// overlaps reports whether two jobs have a GPU in common. It prefers Slurm's indexes, which are
// right even if we match them to the wrong GPUs.
func (j *job) overlaps(other *job) bool {
	if len(j.Indexes) > 0 && len(other.Indexes) > 0 {
		return slices.ContainsFunc(j.Indexes, func(index int) bool { return slices.Contains(other.Indexes, index) })
	}
	return slices.ContainsFunc(j.Devices, func(d jobDevice) bool { return other.findDevice(d.DeviceID) != nil })
}
