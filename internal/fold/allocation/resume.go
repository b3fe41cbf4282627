package allocation

import (
	"cmp"
	"slices"
	"time"
)

// A hook speaks only once. So what it said of a running job is also kept outside the state,
// for the day when that is lost.

// RunningJobs are the hooked jobs that have not ended.
type RunningJobs []job

// RunningJobs returns them without the times that change in every cycle.
func (s *State) RunningJobs() RunningJobs {
	jobs := slices.DeleteFunc(cloneJobs(s.Jobs), func(j job) bool { return !j.Hooked || j.End != 0 })
	for _, j := range jobs {
		for i := range j.Holds {
			j.Holds[i].Counted = 0
			j.Holds[i].Worked = 0
		}
	}
	return jobs
}

// Resume returns the state with the jobs that it lacks, or knows only by their processes. They
// are billed from its last cycle on, or else from now.
func (s State) Resume(running RunningJobs, now time.Duration) State {
	from := cmp.Or(s.At, now)
	s.Jobs = slices.Clone(s.Jobs)
	for _, j := range cloneJobs(running) {
		same := func(other job) bool { return j.is(other.Kind, other.ID) }
		if slices.ContainsFunc(s.Jobs, func(other job) bool { return same(other) && other.Hooked }) {
			continue
		}
		for i := range j.Holds {
			j.Holds[i].Counted = from
			j.Holds[i].Worked = from
		}
		if j.Unplaced != nil {
			j.Unplaced = new(*j.Unplaced)
			j.Unplaced.At = from
		}
		s.Jobs = append(slices.DeleteFunc(s.Jobs, same), j)
		s.Hooked = true
	}
	s.Resumed = true
	return s
}
