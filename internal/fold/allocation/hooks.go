package allocation

import (
	"slices"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// readNotes starts and ends the jobs that the hooks announced, each note once.
func (c *cycle) readNotes() {
	read := make(map[string]bool, len(c.Notes))
	for _, name := range c.Notes {
		read[name] = true
	}
	if c.Notes = slices.Clip(c.Notes); !c.in.Slurm.NotesUnread {
		c.Notes = nil
	}
	for _, note := range c.in.Slurm.Notes {
		if !read[note.Name] || !c.in.Slurm.NotesUnread {
			c.Notes = append(c.Notes, note.Name)
		}
		if read[note.Name] {
			continue
		}
		switch note.At = max(note.At, 1); {
		case note.Job != "" && note.End:
			c.endJob(note)
		case note.Job != "":
			c.startJob(note)
		case note.Problem != "":
			c.Jobs = append(c.Jobs, job{End: c.At, Problem: Problem{Text: note.Problem, Advice: "check that the hooks run this release"}})
		}
	}
}

func (c *cycle) endJob(note observed.JobNote) {
	for i := range c.Jobs {
		if j := &c.Jobs[i]; j.End == 0 && j.named(note) {
			j.End = note.At
		}
	}
}

func (j *job) named(note observed.JobNote) bool {
	return j.is(model.KindSlurmJob, note.Job) || note.SLUID != "" && j.is(model.KindSlurmJob, note.SLUID)
}

func (c *cycle) startJob(note observed.JobNote) {
	c.Hooked = true
	next := job{
		Kind: model.KindSlurmJob, ID: note.Job, SLUID: note.SLUID, User: note.User, Account: note.Account,
		Cluster: note.Cluster, Partition: note.Partition,
		Hooked: true, Indexes: note.Indexes, Problem: problemOf(note),
	}
	if len(note.Indexes) > 0 || len(note.UUIDs) > 0 {
		next.Unplaced = &note
	}
	if note.Shards == 0 && note.MPSPercent == 0 && !note.MayShare {
		next.Share = 1
	}

	for i := range c.Jobs {
		j := &c.Jobs[i]
		switch {
		case j.End != 0 || !j.named(note):
		case !j.Hooked && len(j.Holds) > 0 && j.Holds[0].Since >= note.At:
			// Its processes were seen before its note.
			next.Holds, next.Cgroup, next.Inode = j.Holds, j.Cgroup, j.Inode
			j.Holds, j.End = nil, note.At
		default:
			c.displace(j, note.At) // requeued
		}
	}
	c.Jobs = append(c.Jobs, next)
}

func problemOf(note observed.JobNote) Problem {
	if note.Problem == "" {
		return Problem{}
	}
	return Problem{Job: note.Job, Text: note.Problem, Advice: "mend that for the next job"}
}

// displace ends a job that had no epilog, when another takes its place.
func (c *cycle) displace(j *job, at time.Duration) {
	switch j.Gone {
	case 0:
		j.End = at
	case c.At:
		j.End = max(min(at, c.between(c.last, c.last)), 1)
	default:
		j.End, j.Holds = j.Gone, nil // they ended with the cgroup
	}
}
