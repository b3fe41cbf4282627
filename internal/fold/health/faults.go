package health

import "slices"

// A Fault is a problem, with the others that its action also fixes. A GPU that falls off the bus
// is down, logs an Xid, and takes its peers' links with it: that is one fault.
type Fault struct {
	Problem
	Also []Problem
}

// Faults groups problems. The faults are in the order of their leading problems.
func Faults(problems []Problem) []Fault {
	if len(problems) == 0 {
		return nil
	}
	rules := allRules()
	position := func(p Problem) int { return slices.IndexFunc(rules, func(r rule) bool { return r.name == p.Name }) }
	byUrgency := slices.Clone(problems)
	slices.SortStableFunc(byUrgency, func(a, b Problem) int {
		if urgency := compareUrgency(b, a); urgency != 0 {
			return urgency
		}
		if a.IsHost() != b.IsHost() { // a device says more than the host
			return len(b.Subject.key()) - len(a.Subject.key())
		}
		return position(a) - position(b)
	})

	var faults []Fault
	for _, p := range byUrgency {
		r := ruleNamed(rules, p.Name)
		if fault := find(faults, func(f Fault) bool { return explains(f.Problem, p, r) }); fault != nil {
			fault.Also = append(fault.Also, p)
		} else {
			faults = append(faults, Fault{Problem: p})
		}
	}
	slices.SortFunc(faults, func(a, b Fault) int { return slices.Index(problems, a.Problem) - slices.Index(problems, b.Problem) })
	return faults
}

// explains reports whether a problem of a rule is part of the fault of another that is at least as urgent.
func explains(lead, p Problem, r rule) bool {
	if lead.Subject == p.Subject {
		fixesDevice := lead.Severity == Critical && lead.Action != Inspect
		sameRemedy := p.Action != Inspect && p.Action.rank() <= lead.Action.rank()
		return fixesDevice && (sameRemedy || r.symptom)
	}
	// A reset of one GPU does not fix another.
	return slices.Contains(r.causedBy, lead.Name) && (lead.Action == Reboot || p.IsHost())
}

// AlsoNames returns the names of the fault's other problems, each once.
func (f Fault) AlsoNames() (names []string) {
	for _, p := range f.Also {
		if p.Name != f.Name && !slices.Contains(names, p.Name) {
			names = append(names, p.Name)
		}
	}
	return names
}

// NextStep is the advice that ends all of the fault's problems.
func (f Fault) NextStep() string {
	if f.Action != Reset || f.FromHistory {
		return f.Advice
	}
	rules := allRules()
	for _, p := range f.Also {
		r := ruleNamed(rules, p.Name)
		outlastsReset := p.FromHistory && !r.endsOnRepair
		if outlastsReset && p.Subject == f.Subject {
			return f.Advice + r.acknowledgeAdvice(f.Subject)
		}
	}
	return f.Advice
}
