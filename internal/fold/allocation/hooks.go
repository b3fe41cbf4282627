package allocation

import (
	"slices"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// applyNotes starts and ends the jobs that the hooks announced. It applies each note only once.
func (c *cycle) applyNotes() {
	applied := make(map[string]bool, len(c.Notes))
	for _, name := range c.Notes {
		applied[name] = true
	}
	// A name can be forgotten once its file is known to be gone.
	listedAll := !c.in.Slurm.NotesUnread
	if listedAll {
		c.Notes = nil
	} else {
		c.Notes = slices.Clone(c.Notes)
	}
	for _, note := range c.in.Slurm.Notes {
		if listedAll || !applied[note.Name] {
			c.Notes = append(c.Notes, note.Name)
		}
		if !applied[note.Name] {
			c.applyNote(note)
		}
	}
}

func (c *cycle) applyNote(note observed.JobNote) {
	note.At = max(note.At, 1) // 0 means "not set" in the state
	if note.At < c.previous {
		note.At = c.afterSuspend(note.At)
	}
	switch {
	case note.Job != "" && note.End:
		c.endJob(note)
	case note.Job != "":
		c.startJob(note)
	case note.Problem != "":
		problem := Problem{Text: note.Problem, Advice: "check that the hooks run this release"}
		c.Jobs = append(c.Jobs, job{End: c.At, Problem: problem})
	}
}

func (c *cycle) endJob(note observed.JobNote) {
	for i := range c.Jobs {
		if j := &c.Jobs[i]; !j.ended() && j.matchesNote(note) {
			j.End = note.At
		}
	}
}

func (j *job) matchesNote(note observed.JobNote) bool {
	if note.SLUID != "" && j.hasID(model.KindSlurmJob, note.SLUID) {
		return true
	}
	return j.hasID(model.KindSlurmJob, note.Job)
}

func (c *cycle) startJob(note observed.JobNote) {
	c.Hooked = true
	started := job{
		Kind: model.KindSlurmJob, ID: note.Job, SLUID: note.SLUID, User: note.User, Account: note.Account,
		Cluster: note.Cluster, Partition: note.Partition,
		Hooked: true, Indexes: note.Indexes, Problem: problemOf(note),
	}
	if len(note.Indexes) > 0 || len(note.UUIDs) > 0 {
		started.Unresolved = &note
	}
	if note.Shards == 0 && note.MPSPercent == 0 && !note.MayShare {
		started.Share = 1
	}

	for i := range c.Jobs {
		j := &c.Jobs[i]
		if j.ended() || !j.matchesNote(note) {
			continue
		}
		seenBeforeItsNote := !j.Hooked && len(j.Devices) > 0 && j.Devices[0].Since >= note.At
		if !seenBeforeItsNote {
			c.endWithoutEpilog(j, note.At) // an earlier job with this id
			continue
		}
		started.Devices = j.Devices
		started.Cgroup = j.Cgroup
		started.Inode = j.Inode
		j.Devices = nil
		j.End = note.At
	}
	c.Jobs = append(c.Jobs, started)
}

func problemOf(note observed.JobNote) Problem {
	if note.Problem == "" {
		return Problem{}
	}
	return Problem{Job: note.Job, Text: note.Problem, Advice: "fix that for the next job"}
}

// endWithoutEpilog ends a job because another one has got its id or its GPU.
func (c *cycle) endWithoutEpilog(j *job, nextStart time.Duration) {
	switch j.MissingSince {
	case 0:
		j.End = nextStart
	case c.At:
		j.End = max(min(nextStart, c.estimateEnd(c.previous)), 1)
	default:
		j.End = j.MissingSince
		j.Devices = nil // their last spans were counted then
	}
}
