package allocation

import (
	"cmp"
	"time"

	"gpu-textfile-collector/internal/observed"
)

// cgroupWait is how long after its prolog a job may lack a cgroup. Later, that is taken to have
// come and gone between two cycles.
const cgroupWait = 3 * time.Minute

// Watched returns the jobs whose cgroups the next Fold asks about. A hooked job's Path is
// empty until it has been found, by Job or by SLUID.
func (s *State) Watched(yield func(cgroup observed.JobCgroup, sluid string) bool) {
	for i := range s.Jobs {
		j := &s.Jobs[i]
		if j.End == 0 && (j.Hooked || j.Cgroup != "") && !yield(observed.JobCgroup{Kind: j.Kind, Job: j.ID, Path: j.Cgroup}, j.SLUID) {
			return
		}
	}
}

func (c *cycle) cgroupOf(kind, id string) (observed.JobCgroup, bool) {
	for _, cgroup := range c.in.Slurm.Cgroups {
		if cgroup.Kind == kind && cgroup.Job == id {
			return cgroup, true
		}
	}
	return observed.JobCgroup{}, false
}

// followCgroups ends the jobs whose cgroups went. One that could not be looked for stays as it is.
func (c *cycle) followCgroups(running []*runner) {
	for i := range c.Jobs {
		j := &c.Jobs[i]
		j.running = j.runsIn(running)
		cgroup, looked := c.cgroupOf(j.Kind, j.ID)
		j.populated = cgroup.Populated
		switch {
		case j.End != 0:
		case !j.Hooked && j.Inode != 0 && cgroup.Inode != 0 && cgroup.Inode != j.Inode:
			j.End, j.running = c.between(c.last, c.last), false // requeued
		case cgroup.Inode != 0:
			j.Cgroup, j.Inode, j.Gone = cgroup.Path, cgroup.Inode, 0
		case j.running:
			j.Gone = 0
		// Where the cgroup cannot be seen, as from a container, the last process ends a job without a hook.
		case looked && j.Inode != 0, !j.Hooked && j.Inode == 0:
			j.Gone = cmp.Or(j.Gone, c.At)
		case cgroup.Missing && len(j.Holds) > 0 && c.At-j.Holds[0].Since > cgroupWait:
			j.Gone = cmp.Or(j.Gone, c.At)
		}
	}
}
