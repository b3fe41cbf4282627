package health

import (
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// A rule finds one problem.
type rule struct {
	name     string
	severity Severity

	// fields and sources are what the rule decides by. While one of them cannot be read, the
	// problem does not end. With all the fields or any source switched off, it is not judged.
	fields  []backend.Field
	sources observed.Sources
	// alsoReads and topics are what else it takes from the driver.
	alsoReads []backend.Field
	topics    backend.Need

	// host judges the whole host, gpu each GPU, and adapter each RDMA adapter.
	host    func(*judge) finding
	gpu     func(*judge, *gpu) finding
	adapter func(*judge, *adapter) finding

	// accept makes the present state the normal one, when a problem from history is acknowledged.
	accept func(*judge, Subject)
	// endsOnRepair is set if such a problem ends by itself once the hardware is back. Acknowledging it
	// is then no part of the repair: it would hide a repair that has failed.
	endsOnRepair bool
	// latches is set if only acknowledging or a reboot ends such a problem, since its evidence can get lost.
	latches bool

	// symptom is set if the problem does not say what is broken, so that any other on its subject may explain it.
	symptom bool
	// causedBy names the problems of other subjects that bring this one about.
	causedBy []string
}

// allRules returns the rules. Of two equally urgent problems of one fault, the earlier names the fault.
func allRules() []rule {
	return slices.Concat(
		presenceRules(), kernelLogRules(), memoryRules(), recoveryRules(), fabricRules(), nvlinkRules(),
		slowdownRules(), pcieRules(), settingsRules(), rdmaRules(), recurringRules(),
	)
}

// Names returns the name of every problem.
func Names() (names []string) {
	for _, r := range allRules() {
		names = append(names, r.name)
	}
	return names
}

// Sources returns all that the verdict reads from the host.
func Sources() observed.Sources {
	sources := observed.Sources{observed.FromBus, observed.FromHistory, observed.FromSavedState}
	for _, r := range allRules() {
		for _, source := range r.sources {
			if !sources.Has(source) {
				sources = append(sources, source)
			}
		}
	}
	return sources
}

// Need returns the driver's topics that hold all that the verdict reads.
func Need() (need backend.Need) {
	for _, r := range allRules() {
		need |= r.topics
		for _, field := range slices.Concat(r.fields, r.alsoReads) {
			need |= field.Need()
		}
	}
	return need
}

// ruleNamed returns an empty rule for a problem that only a later release knows.
func ruleNamed(rules []rule, name string) rule {
	if i := slices.IndexFunc(rules, func(r rule) bool { return r.name == name }); i >= 0 {
		return rules[i]
	}
	return rule{}
}

// A finding is a rule's answer: no problem if it is empty. The subject, and the rule's name and
// severity, are filled in later.
type finding struct {
	Problem
	// unknown is set if the rule cannot tell, or not yet. A problem that is open then stays as it is.
	unknown bool
}

func found(action Action, cause, advice string) finding {
	return finding{Problem: Problem{Action: action, Cause: cause, Detail: cause, Advice: advice}}
}

func (f finding) isProblem() bool { return f.Action != "" }

func (f finding) withDetail(detail string) finding {
	f.Detail = detail
	return f
}

func (f finding) withSeverity(severity Severity) finding {
	f.Severity = severity
	return f
}

func (f finding) fromHistory() finding {
	f.FromHistory = true
	return f
}
