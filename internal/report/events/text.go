package events

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/selection"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

// maxListed is how many processes of a workload, and how many workloads, an entry names.
const maxListed = 4

// An entry is one fault, on one device or on several of a host.
type entry struct {
	faults []*fault
	main   *health.Event
	// signs, ends and resumed are those of all the faults.
	signs, ends []*health.Event
	resumed     map[*health.Event]bool
	zone        *time.Location
}

// AddFaults adds a paragraph for each fault, with its times in a zone.
func AddFaults(page *text.Page, lines []history.Line, zone *time.Location) {
	for _, faults := range shared(faultsOf(lines)) {
		e := entry{faults: faults, main: faults[0].main, resumed: map[*health.Event]bool{}, zone: zone}
		for _, f := range faults {
			e.signs = append(e.signs, f.signs...)
			e.ends = append(e.ends, f.ends...)
			for _, end := range f.resumed {
				e.resumed[end] = true
			}
		}
		page.Paragraph(text.Cell{Text: e.date(e.main) + " ", Colour: text.Bold}, e.headline(e.main))
		addFacts(page, "also:", e.otherSigns())
		addFacts(page, "device:", e.devices())
		addFacts(page, "state:", e.cardState())
		addFacts(page, "on it:", e.users())
		addFacts(page, "kernel:", e.kernelLines())
		addFacts(page, "then:", e.endings())
	}
}

func addFacts(page *text.Page, label string, facts []string) {
	for _, fact := range facts {
		if fact != "" {
			page.Field(fmt.Sprintf("  %-7s", label), fact)
			label = ""
		}
	}
}

func (e *entry) date(event *health.Event) string {
	return event.Time.In(e.zone).Format(selection.DateLayout)
}

// distinct returns the first event for each key.
func distinct(events []*health.Event, key func(*health.Event) string) (firsts []*health.Event) {
	seen := map[string]bool{}
	for _, event := range events {
		if !seen[key(event)] {
			seen[key(event)] = true
			firsts = append(firsts, event)
		}
	}
	return firsts
}

func (e *entry) headline(event *health.Event) string {
	name := nameOf(event)
	switch event.Kind {
	case health.Started:
		name += fmt.Sprintf(" started (%s, %s)", event.Severity, event.Action)
		if event.Problem == "xid" && needsRemedy(e.main) {
			return name + companions(event) // its detail repeats the Xid
		}
	case health.Ended:
		name += " ended"
	case health.Swapped:
		name = "the card was swapped"
	case health.LoggedXid, health.LoggedSXid:
		var count uint64
		for _, sign := range e.signs {
			if nameOf(sign) == name {
				count += sign.Count
			}
		}
		if count > uint64(len(e.faults)) {
			name += fmt.Sprintf(", %d times", count)
		}
		name += " (" + event.Class + ")"
	}
	return join(": ", name+companions(event), event.Detail)
}

// companions names what is part of an event, and has none of its own.
func companions(event *health.Event) string {
	return labelled(", with ", strings.ReplaceAll(strings.Join(event.Also, ", "), "xid:", "Xid "))
}

func (e *entry) otherSigns() (facts []string) {
	key := func(event *health.Event) string { return nameOf(event) + event.Severity.String() }
	for _, sign := range distinct(e.signs, key) {
		if key(sign) != key(e.main) {
			facts = append(facts, e.headline(sign))
		}
	}
	return facts
}

func (e *entry) devices() []string {
	m := e.main
	if len(e.faults) == 1 {
		name := join(" of ", m.Device(), m.Host)
		if m.Address == "" && m.UUID == "" {
			name = join(" ", m.Device(), m.Host)
		}
		return []string{join(", ", name, labelled("MIG instance ", m.Instance), m.Model), join(", ", labelled("serial ", m.Serial), m.UUID)}
	}

	facts := []string{join(" of ", fmt.Sprintf("%d devices", len(e.faults)), m.Host)}
	for _, f := range e.faults {
		fact := join(", ", f.main.Device(), labelled("serial ", f.main.Serial))
		if f.main.Detail != m.Detail {
			fact = join(": ", fact, f.main.Detail)
		}
		facts = append(facts, fact)
	}
	return facts
}

// cardState has what a vendor asks for, of a single card.
func (e *entry) cardState() []string {
	if len(e.faults) > 1 {
		return nil
	}
	m := e.main
	parts := []string{labelled("VBIOS ", m.VBIOS), labelled("driver ", m.Driver)}
	for _, name := range slices.Sorted(maps.Keys(m.Errors)) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, m.Errors[name]))
	}
	return []string{join(", ", parts...)}
}

// users has one line for each workload.
func (e *entry) users() (facts []string) {
	var workloads []model.Workload
	processes := map[model.Workload][]string{}
	seen := map[health.User]bool{}
	for _, sign := range e.signs {
		for _, u := range sign.Users {
			if _, listed := processes[u.Workload]; !listed {
				workloads = append(workloads, u.Workload)
				processes[u.Workload] = nil
			}
			if u.PID != 0 && !seen[u] {
				processes[u.Workload] = append(processes[u.Workload], fmt.Sprintf("%s[%d]", cmp.Or(u.Program, "PID"), u.PID))
			}
			seen[u] = true
		}
	}
	for _, w := range workloads {
		name := labelled(w.Kind+" ", join("/", w.Namespace, w.Name))
		if w.Kind == model.KindUser {
			name = "" // it is the user again
		}
		facts = append(facts, join(", ", join(" ", shortList(processes[w])...), labelled("user ", w.User), name))
	}
	return shortList(facts)
}

func shortList(items []string) []string {
	if len(items) <= maxListed+1 {
		return items
	}
	return append(items[:maxListed:maxListed], fmt.Sprintf("and %d more", len(items)-maxListed))
}

// kernelLines has the first line of each kind.
func (e *entry) kernelLines() (lines []string) {
	for _, sign := range distinct(e.signs, nameOf) {
		if !slices.Contains(lines, sign.Line) {
			lines = append(lines, sign.Line)
		}
	}
	return lines
}

// endings has one line for each time at which problems ended.
func (e *entry) endings() (facts []string) {
	occasion := func(end *health.Event) string {
		if e.resumed[end] {
			return join(": ", e.date(end), end.Detail) + ", and started again at once"
		}
		return join(": ", e.date(end), end.Detail)
	}
	var occasions []string
	endsAt := map[string][]*health.Event{}
	for _, end := range e.ends {
		if endsAt[occasion(end)] == nil {
			occasions = append(occasions, occasion(end))
		}
		endsAt[occasion(end)] = append(endsAt[occasion(end)], end)
	}

	for _, when := range occasions {
		var problems, devices []string
		for _, end := range distinct(endsAt[when], nameOf) {
			problems = append(problems, end.Problem)
		}
		for _, end := range distinct(endsAt[when], func(end *health.Event) string { return end.Address }) {
			devices = append(devices, end.Device())
		}
		where := ""
		if len(devices) < len(e.faults) {
			where = "on " + strings.Join(devices, ", ")
		}
		facts = append(facts, join(" ", strings.Join(problems, ", "), "ended", where, "at", when))
	}
	return facts
}

func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + value
}

// join leaves out the empty parts.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}
