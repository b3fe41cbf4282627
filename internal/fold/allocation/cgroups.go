package allocation

import (
	"cmp"
	"time"

	"gpu-textfile-collector/internal/observed"
)

// cgroupWait is how long after its prolog a job may lack a cgroup. After that, we assume that
// the cgroup was created and removed between two cycles.
const cgroupWait = 3 * time.Minute

// Watched iterates over the jobs whose cgroups the next Fold needs. A hooked job's Path is empty
// until its cgroup has been found, by job id or by SLUID.
func (s *State) Watched(yield func(cgroup observed.JobCgroup, sluid string) bool) {
	for i := range s.Jobs {
		j := &s.Jobs[i]
		canBeFound := j.Hooked || j.Cgroup != ""
		if j.ended() || !canBeFound {
			continue
		}
		if !yield(observed.JobCgroup{Kind: j.Kind, Job: j.ID, Path: j.Cgroup}, j.SLUID) {
			return
		}
	}
}

// cgroupOf returns false if the job's cgroup could not be looked up.
func (c *cycle) cgroupOf(kind, id string) (observed.JobCgroup, bool) {
	for _, cgroup := range c.in.Slurm.Cgroups {
		if cgroup.Kind == kind && cgroup.Job == id {
			return cgroup, true
		}
	}
	return observed.JobCgroup{}, false
}

// checkJobsAlive updates each job from its cgroup and its processes. A job whose cgroup could
// not be looked up stays as it is.
func (c *cycle) checkJobsAlive(groups []*jobProcesses) {
	for i := range c.Jobs {
		j := &c.Jobs[i]
		processes := processesOf(j, groups)
		cgroup, lookedUp := c.cgroupOf(j.Kind, j.ID)
		j.hasGPUProcess = processes != nil
		j.hasAnyProcess = cgroup.Populated

		switch {
		case j.ended():
		case c.idWasReused(j, cgroup, processes):
			j.End = c.estimateEnd(c.previous)
			j.hasGPUProcess = false
		case cgroup.Inode != 0:
			j.Cgroup = cgroup.Path
			j.Inode = cgroup.Inode
			j.MissingSince = 0
		case j.hasGPUProcess:
			j.MissingSince = 0
		case c.seemsEnded(j, cgroup, lookedUp):
			j.MissingSince = cmp.Or(j.MissingSince, c.At)
		}
	}
}

// idWasReused reports whether the id of a job without hooks now belongs to another job, or to
// another run of a requeued one.
func (c *cycle) idWasReused(j *job, cgroup observed.JobCgroup, processes *jobProcesses) bool {
	switch {
	case j.Hooked:
		return false
	case j.Inode != 0 && cgroup.Inode != 0:
		return cgroup.Inode != j.Inode
	default:
		return processes != nil && processes.user != j.User && processes.firstStart > c.previous
	}
}

// seemsEnded decides about a job that has neither a cgroup nor a process on a GPU in this cycle.
func (c *cycle) seemsEnded(j *job, cgroup observed.JobCgroup, lookedUp bool) bool {
	switch {
	case j.Inode != 0:
		return lookedUp
	case !j.Hooked:
		return true // cgroups are not visible, as in a container, so the job ends with its last process
	default:
		return cgroup.Missing && len(j.Devices) > 0 && c.At-j.Devices[0].Since > cgroupWait
	}
}
