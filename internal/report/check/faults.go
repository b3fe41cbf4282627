package check

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/fold/health"
)

// placeholder stands for each device in turn, in a command that is advised for several. Pasted as
// it is, it names no device.
const placeholder = "ADDRESS"

// A Fault is what a person takes for one: a problem and its effects, on all devices that have it alike.
type Fault struct {
	Name     string
	Severity health.Severity
	Action   health.Action
	// members has the fault of each device.
	members []health.Fault
}

// GroupFaults returns the faults in the order of their first problems.
func GroupFaults(problems []health.Problem) (faults []Fault) {
	for _, member := range health.Faults(problems) {
		at := slices.IndexFunc(faults, func(f Fault) bool { return isAlike(f.members[0], member) })
		if at < 0 {
			at = len(faults)
			faults = append(faults, Fault{Name: member.Name, Severity: member.Severity, Action: member.Action})
		}
		faults[at].members = append(faults[at].members, member)
	}
	return faults
}

// isAlike reports whether the faults of two devices differ only in their figures.
func isAlike(a, b health.Fault) bool {
	sameProblem := a.Name == b.Name && a.Severity == b.Severity && a.Action == b.Action
	sameCause := cmp.Or(a.Cause, a.Detail) == cmp.Or(b.Cause, b.Detail) && a.Xids == b.Xids
	return sameProblem && sameCause && !a.IsHost() && !b.IsHost() && generalAdvice(a) == generalAdvice(b)
}

func generalAdvice(f health.Fault) string {
	if f.Address == "" {
		return f.NextStep()
	}
	return strings.ReplaceAll(f.NextStep(), f.Address, placeholder)
}

func (f Fault) subjects() (subjects []health.Subject) {
	for _, member := range f.members {
		subjects = append(subjects, member.Subject)
	}
	return subjects
}

// Subject names the devices that have the fault.
func (f Fault) Subject() string { return nameAll(f.subjects()) }

// shortSubject only counts the devices, if there are many that have no index.
func (f Fault) shortSubject() string {
	const mostNames = 2
	subjects := f.subjects()
	allNumbered := !slices.ContainsFunc(subjects, func(s health.Subject) bool { return s.Index == "" })
	if allNumbered || len(subjects) <= mostNames {
		return f.Subject()
	}
	return fmt.Sprint(len(subjects), " ", pluralOf(subjects[0]))
}

// Description says what is wrong, and which other problems are part of it.
func (f Fault) Description() string {
	first := f.members[0]
	description := first.Detail
	if slices.ContainsFunc(f.members, func(other health.Fault) bool { return other.Detail != first.Detail }) {
		description = fmt.Sprintf("for example on %s, %s", first.Subject.Name(), first.Detail)
	}
	if effects := f.effects(); effects != nil {
		description += "; with " + strings.Join(effects, ", ")
	}
	return description
}

// effects names the other problems, and their devices where those are not the fault's own.
func (f Fault) effects() (effects []string) {
	var names []string
	subjectsOf := map[string][]health.Subject{}
	for _, member := range f.members {
		for _, p := range member.Also {
			name := strings.TrimSpace(p.Name + " " + p.Xids)
			if subjectsOf[name] == nil {
				names = append(names, name)
			}
			subjectsOf[name] = append(subjectsOf[name], p.Subject)
		}
	}
	for _, name := range names {
		if where := nameAll(subjectsOf[name]); where != f.Subject() {
			name += " on " + where
		}
		effects = append(effects, name)
	}
	return effects
}

// Advice says once what to do for all the devices.
func (f Fault) Advice() string {
	first := f.members[0]
	general := generalAdvice(first)
	if len(f.members) == 1 || general == first.NextStep() {
		return first.NextStep()
	}
	var addresses []string
	for _, member := range f.members {
		addresses = append(addresses, member.Address)
	}
	return fmt.Sprintf("%s. %s is each of %s", general, placeholder, strings.Join(addresses, " "))
}

func pluralOf(s health.Subject) string {
	if s.Adapter != "" {
		return "adapters"
	}
	return "GPUs"
}

// nameAll names one device in full, and several as in "GPUs 0-3,7".
func nameAll(subjects []health.Subject) string {
	if len(subjects) == 1 {
		return subjects[0].Name()
	}
	var indexes []int
	var others []string
	for _, s := range subjects {
		if index, err := strconv.Atoi(s.Index); err == nil {
			indexes = append(indexes, index)
		} else {
			others = append(others, cmp.Or(s.Adapter, s.ID()))
		}
	}
	if indexes != nil {
		others = slices.Insert(others, 0, ranges(indexes))
	}
	return pluralOf(subjects[0]) + " " + strings.Join(others, ", ")
}

// ranges writes numbers as in "0-3,7".
func ranges(numbers []int) string {
	slices.Sort(numbers)
	var parts []string
	for len(numbers) > 0 {
		length := 1
		for length < len(numbers) && numbers[length] == numbers[0]+length {
			length++
		}
		part := strconv.Itoa(numbers[0])
		if length > 1 {
			part += "-" + strconv.Itoa(numbers[length-1])
		}
		parts = append(parts, part)
		numbers = numbers[length:]
	}
	return strings.Join(parts, ",")
}
