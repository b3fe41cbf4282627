package allocation

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/internal/observed"
)

// readNotes starts and ends the jobs that the hooks announced, each note once.
func (c *cycle) readNotes(running []*runner) {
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
			c.startJob(note, running)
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
	return j.is(observed.KindSlurmJob, note.Job) || note.SLUID != "" && j.is(observed.KindSlurmJob, note.SLUID)
}

func (c *cycle) startJob(note observed.JobNote, running []*runner) {
	c.Hooked = true
	next := job{
		Kind: observed.KindSlurmJob, ID: note.Job, SLUID: note.SLUID, User: note.User, Account: note.Account,
		Hooked: true, Indexes: note.Indexes,
	}
	if len(note.Indexes) > 0 || len(note.UUIDs) > 0 {
		next.Unplaced = &note
	}
	if note.Problem != "" {
		next.Problem = Problem{Job: note.Job, Text: note.Problem, Advice: "mend that for the next job"}
	}
	whole := note.Shards == 0 && note.MPSPercent == 0 && !note.MayShare
	if whole {
		next.Share = 1
	}

	for i := range c.Jobs {
		j := &c.Jobs[i]
		switch {
		case j.End != 0:
		case j.named(note) && !j.Hooked && len(j.Holds) > 0 && j.Holds[0].Since >= note.At:
			// Its processes were seen before its note.
			next.Holds, next.Cgroup, next.Inode = j.Holds, j.Cgroup, j.Inode
			j.Holds, j.End = nil, note.At
		case j.named(note):
			j.displace(note.At) // requeued
		case j.excludes(note, whole) && !j.runsIn(running):
			j.displace(note.At)
		}
	}
	c.Jobs = append(c.Jobs, next)
}

// excludes reports whether Slurm cannot have given out a note's devices while the job held its
// own. It goes by Slurm's numbers, which hold even where we take them for the wrong GPUs.
func (j *job) excludes(note observed.JobNote, whole bool) bool {
	return (whole || j.Share == 1 && !note.MayShare) &&
		slices.ContainsFunc(j.Indexes, func(index int) bool { return slices.Contains(note.Indexes, index) })
}

// displace ends a job that had no epilog, when another takes its place.
func (j *job) displace(at time.Duration) {
	if j.Gone != 0 {
		j.Holds = nil // they ended with the cgroup
	}
	j.End = cmp.Or(j.Gone, at)
}
