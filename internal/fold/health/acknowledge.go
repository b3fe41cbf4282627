package health

import "slices"

func acknowledgeAdvice(s Subject) string {
	return "; once that is done, run `gpu-textfile-collector acknowledge " + s.ID() + "`"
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
	j.Memory.Open = slices.DeleteFunc(j.Memory.Open, func(open Open) bool {
		open.Subject = j.currentSubject(open.Subject)
		accept := ruleNamed(j.rules, open.Name).accept
		if !open.FromHistory || accept == nil || !chosen(open.Subject) {
			return false
		}
		accept(j, open.Subject)
		j.recordEnd(open, "acknowledged")
		j.Acknowledged = append(j.Acknowledged, open.Problem)
		return true
	})
}

// currentSubject returns a stored subject with the numbers that it has now.
func (j *judge) currentSubject(s Subject) Subject {
	if g := j.gpuOf(s); !g.IsHost() && s.Adapter == "" {
		return g.Subject
	}
	s.Index = ""
	return s
}
