package health

import "slices"

// acknowledgeAdvice says when to acknowledge the rule's problem. It is only for problems from history.
func (r rule) acknowledgeAdvice(s Subject) string {
	command := "`gpu-textfile-collector acknowledge " + s.ID() + "`"
	if r.endsOnRepair {
		return "; only if it is meant to stay so, run " + command
	}
	return "; once that is done, run " + command
}

// acknowledge runs before the rules, so that it ends only what an earlier cycle has reported.
func (j *judge) acknowledge() {
	if !j.Acknowledge {
		return
	}
	chosen := func(s Subject) bool { return j.Only == "" || s.HasID(j.Only) }
	for _, g := range j.gpus {
		if chosen(g.Subject) {
			acceptKernelLog(j, g.Subject) // also for the Xids that are no problem
		}
	}
	latched := j.latchedSubjects()
	j.Memory.Open = slices.DeleteFunc(j.Memory.Open, func(open Open) bool {
		open.Subject = j.currentSubject(open.Subject)
		r := ruleNamed(j.rules, open.Name)
		if !open.FromHistory || r.accept == nil || !chosen(open.Subject) {
			return false
		}
		// Whoever acknowledges an Xid after a reset must learn that the links are still down.
		if r.endsOnRepair && latched[open.Subject.key()] {
			return false
		}
		r.accept(j, open.Subject)
		j.recordEnd(open, "acknowledged")
		j.Acknowledged = append(j.Acknowledged, open.Problem)
		return true
	})
}

// latchedSubjects returns the keys of the subjects that have a latched problem, such as an Xid.
func (j *judge) latchedSubjects() map[string]bool {
	keys := map[string]bool{}
	for _, open := range j.Memory.Open {
		if open.FromHistory && ruleNamed(j.rules, open.Name).latches {
			keys[open.Subject.key()] = true
		}
	}
	return keys
}

// currentSubject returns a stored subject with the numbers that it has now.
func (j *judge) currentSubject(s Subject) Subject {
	if g := j.gpuOf(s); !g.IsHost() && s.Adapter == "" {
		return g.Subject
	}
	s.Index = ""
	return s
}
