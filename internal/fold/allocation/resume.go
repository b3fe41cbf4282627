package allocation

import (
	"cmp"
	"slices"
	"time"
)

// RunningJobs are the hooked jobs that have not ended. A prolog runs only once, so they are also
// stored outside the state, in case that is lost.
type RunningJobs []job

// RunningJobs returns the state's running jobs, without the times that change in every cycle.
func (s *State) RunningJobs() RunningJobs {
	jobs := slices.DeleteFunc(cloneJobs(s.Jobs), func(j job) bool { return !j.Hooked || j.ended() })
	for _, j := range jobs {
		j.setCountedUntil(0)
	}
	return jobs
}

func (j *job) setCountedUntil(t time.Duration) {
	for i := range j.Devices {
		j.Devices[i].CountedUntil = t
		j.Devices[i].LastActive = t
	}
}

// Resume returns the state with the stored jobs that it lacks, or knows only by their processes.
// They are billed from the state's last cycle, or else from now.
//
// A stored job may have ended unnoticed, as while an older release ran. So it counts as missing
// until its cgroup, a process or its epilog shows that it still runs.
func (s State) Resume(stored RunningJobs, now time.Duration) State {
	from := cmp.Or(s.At, now)
	others := slices.Clone(s.Jobs)
	var resumed []job
	for _, j := range cloneJobs(stored) {
		sameID := func(other job) bool { return j.hasID(other.Kind, other.ID) }
		stateKnowsMore := func(other job) bool { return sameID(other) && (other.Hooked || other.ended()) }
		if slices.ContainsFunc(others, stateKnowsMore) {
			continue
		}
		j.setCountedUntil(from)
		j.MissingSince = from
		if j.Unresolved != nil {
			j.Unresolved.At = from
		}
		resumed = append(resumed, j)
		others = slices.DeleteFunc(others, sameID)
		s.Hooked = true
	}
	s.Jobs = slices.Concat(resumed, others) // oldest first
	s.Resumed = true
	return s
}
