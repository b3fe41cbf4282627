package health

import (
	"cmp"
	"slices"
	"strings"
)

// applyRules returns the problems, the critical ones first.
func (j *judge) applyRules(acknowledged []Problem) (problems []Problem) {
	j.unknown = map[string]bool{}
	add := func(r *rule, s Subject, f finding, readable bool) {
		f.Name, f.Subject, f.Severity = r.name, s, cmp.Or(f.Severity, r.severity)
		if f.FromHistory {
			f.Advice += strings.TrimRight("; once that is done, run `gpu-textfile-collector acknowledge "+s.ID(), " ") + "`"
		}
		if f.unknown && !slices.ContainsFunc(acknowledged, func(p Problem) bool { return p.key() == f.key() }) {
			j.unknown[f.key()] = true
			// Neither a failed call nor a lack of rights may make a broken GPU look fit.
			if i := findOpen(j.Memory.Open, f.key()); i >= 0 && readable {
				f.Problem = j.Memory.Open[i].Problem
				f.Subject = s
			}
		}
		if f.Action != "" {
			problems = append(problems, f.Problem)
		}
	}
	for i := range rules {
		if r := &rules[i]; r.host != nil {
			add(r, Subject{}, r.host(j), j.Driver == nil)
		}
	}
	for _, g := range j.gpus {
		for i := range rules {
			if r := &rules[i]; r.gpu != nil {
				add(r, g.Subject, r.gpu(j, g), g.counted() && g.dev.Up())
			}
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return int(b.Severity - a.Severity) })
	return problems
}

// acknowledge forgets what the chosen problems rest on, and returns them.
func (j *judge) acknowledge(problems []Problem) (ended []Problem) {
	if !j.Acknowledge {
		return nil
	}
	chosen, _ := (&Verdict{GPUs: j.sumUp(problems)}).Find(j.Only)
	for _, g := range j.gpus {
		if j.Only == "" || g.Subject == chosen.Subject {
			forgetKernelLog(j, g) // also of the Xids that are no problem
		}
	}
	for _, p := range problems {
		if !p.FromHistory || j.Only != "" && (p.Subject != chosen.Subject || p.Subject == Subject{}) {
			continue
		}
		var g *gpu
		if i := slices.IndexFunc(j.gpus, func(g *gpu) bool { return g.Subject == p.Subject }); i >= 0 {
			g = j.gpus[i]
		}
		ruleNamed(p.Name).forget(j, g)
		ended = append(ended, p)
	}
	return ended
}
