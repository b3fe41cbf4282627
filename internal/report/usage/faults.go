package usage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/model"
)

const (
	// eventDelay is how far from a workload's records an event that names it may lie, and how long
	// after a hardware Xid a problem counts as its effect.
	eventDelay = 2 * time.Minute
	// maxFaults keeps a summary short.
	maxFaults = 8
)

// slowdownCauses has the problems that show as throttled time.
var slowdownCauses = map[string]string{
	"thermal_slowdown":  "heat",
	"power_brake":       "the server's power brake",
	"hardware_slowdown": "a hardware slowdown",
}

// notAboutJobs are the problems that affect no running job: a card that is missing, and past faults.
var notAboutJobs = []string{"too_few", "recurring"}

// faults is what the events say about a workload.
type faults struct {
	findings       []string
	slowdownCauses []string
}

// An incident is one kind of Xid or problem, on any number of a workload's devices.
type incident struct {
	first   *health.Event
	last    time.Time
	count   uint64
	devices []*Row
	// places names the hosts, adapters and switches, for an incident that is not of a GPU.
	places []string
}

func (b *Bill) faultsOf(s *Summary) (f faults) {
	incidents := b.incidentsOf(s)
	slices.SortStableFunc(incidents, func(a, b *incident) int {
		return cmp.Or(a.rank()-b.rank(), a.first.Time.Compare(b.first.Time))
	})
	explainsXids := false
	for _, in := range incidents {
		cause := slowdownCauses[in.first.Problem]
		switch {
		case in.first.Kind != health.Started:
			explainsXids = true
			f.findings = append(f.findings, b.describeXid(s, in))
		case cause != "" && s.throttling(nil) != nil:
			f.slowdownCauses = append(f.slowdownCauses, cause)
		default:
			f.findings = append(f.findings, b.describeProblem(s, in))
		}
	}
	if more := len(f.findings) - maxFaults; more > 1 {
		f.findings = append(f.findings[:maxFaults], fmt.Sprintf("There were %d more kinds of error. The administrators can list them with the events command.", more))
	}
	if !explainsXids && s.Total.Get(model.Xids) > 0 {
		devices := s.where(func(device *Row) bool { return device.Get(model.Xids) > 0 })
		f.findings = append(f.findings, s.subject(devices)+" had an Xid, which is an error that the driver logged. "+
			"Its details are not available here. If the job failed, ask the administrators, who can see them with the events command.")
	}
	return f
}

// rank puts what may have ended a job before what only follows from that.
func (in *incident) rank() int {
	switch {
	case in.first.Priority() == health.Grave:
		return 0
	case in.first.Class == xid.Informational:
		return 2
	default:
		return 1
	}
}

// isEffectOf reports whether the start of a problem only follows from a hardware Xid, so that one fault reads as one.
func isEffectOf(start, cause *health.Event) bool {
	delay := start.Time.Sub(cause.Time)
	if start.Problem == "xid" { // it starts with the next cycle, however late that is
		return delay >= -eventDelay && (start.Address == cause.Address || isOfHost(start))
	}
	return delay.Abs() <= eventDelay && start.Address == cause.Address
}

// An eventID is unique among the events of all hosts.
type eventID struct{ host, id string }

// problemEnds returns when each problem ended, by the id of its start.
func (b *Bill) problemEnds() map[eventID]time.Time {
	ends := map[eventID]time.Time{}
	for i := range b.Events {
		if e := &b.Events[i]; e.Kind == health.Ended {
			ends[eventID{e.Host, strings.TrimSuffix(e.ID, "/end")}] = e.Time
		}
	}
	return ends
}

// EventsOf returns the Xids and the starts of problems that concern one device of a summary.
func (b *Bill) EventsOf(device *Row) (events []*health.Event) {
	ends := b.problemEnds()
	for i := range b.Events {
		e := &b.Events[i].Event
		if e.Host == device.Name(Host) && device.isAffectedBy(e, ends[eventID{e.Host, e.ID}]) {
			events = append(events, e)
		}
	}
	return events
}

// incidentsOf groups the events that concern a workload by their Xid or problem.
func (b *Bill) incidentsOf(s *Summary) (incidents []*incident) {
	ends := b.problemEnds()
	devicesOf := map[string][]*Row{}
	for _, device := range s.Devices {
		devicesOf[device.Name(Host)] = append(devicesOf[device.Name(Host)], device)
	}

	affectedBy := func(e *health.Event) []*Row {
		return slices.DeleteFunc(slices.Clone(devicesOf[e.Host]), func(device *Row) bool {
			return !device.isAffectedBy(e, ends[eventID{e.Host, e.ID}])
		})
	}
	hardwareXids := map[string][]*health.Event{}
	for i := range b.Events {
		if e := &b.Events[i].Event; e.Class == xid.Hardware && len(affectedBy(e)) > 0 {
			hardwareXids[e.Host] = append(hardwareXids[e.Host], e)
		}
	}

	for i := range b.Events {
		e := &b.Events[i].Event
		affected := affectedBy(e)
		isCause := func(cause *health.Event) bool { return isEffectOf(e, cause) }
		if len(affected) == 0 || (e.Kind == health.Started && slices.ContainsFunc(hardwareXids[e.Host], isCause)) {
			continue
		}
		at := slices.IndexFunc(incidents, func(in *incident) bool {
			return in.first.Kind == e.Kind && in.first.Xid == e.Xid && in.first.Class == e.Class && in.first.Problem == e.Problem
		})
		if at < 0 {
			at = len(incidents)
			incidents = append(incidents, &incident{first: e})
		}
		incidents[at].add(e, affected)
	}
	for _, in := range incidents {
		in.devices = s.where(func(device *Row) bool { return slices.Contains(in.devices, device) })
	}
	return incidents
}

func (in *incident) add(e *health.Event, affected []*Row) {
	in.count += max(e.Count, 1)
	in.last = e.Time
	if e.Severity > in.first.Severity {
		in.first = e
	}
	if !isOfHost(e) {
		in.devices = append(in.devices, affected...)
		return
	}
	place := "Host " + e.Host
	if e.Address != "" {
		place = "The " + e.Device() + " of " + e.Host
	}
	if !slices.Contains(in.places, place) {
		in.places = append(in.places, place)
	}
}

// isOfHost reports whether an event is of something that all GPUs of a host depend on.
func isOfHost(e *health.Event) bool {
	return e.Adapter != "" || e.Kind == health.LoggedSXid || (e.UUID == "" && e.Address == "")
}

// isAffectedBy reports whether an event concerns a workload on the row's device. For the start of
// a problem, end is when that ended, or zero.
func (r *Row) isAffectedBy(e *health.Event, end time.Time) bool {
	sameCard := e.UUID == r.Name(GPU) || (e.UUID == "" && e.Address == r.Name(PCIBusID))
	otherInstance := e.Instance != "" && r.Name(Instance) != "" && e.Instance != r.Name(Instance)
	if !isOfHost(e) && (!sameCard || otherInstance) {
		return false
	}

	from := time.UnixMilli(r.Start)
	until := time.UnixMilli(r.End)
	if slices.ContainsFunc(e.Users, r.isOf) { // a fault that ends a job is seen only afterwards
		from = from.Add(-eventDelay)
		until = until.Add(eventDelay)
	}
	during := !e.Time.Before(from) && !e.Time.After(until)
	switch e.Kind {
	case health.Started:
		overlaps := !e.Time.After(until) && (end.IsZero() || end.After(time.UnixMilli(r.Start)))
		return overlaps && !slices.Contains(notAboutJobs, e.Problem)
	case health.LoggedSXid:
		return during && e.Class == xid.Hardware
	case health.LoggedXid:
		hitsEveryone := e.Class == xid.Hardware && xid.Key{Code: e.Xid, Class: e.Class}.Remedy() != xid.Nothing
		return during && (hitsEveryone || r.ownsXid(e))
	default:
		return false
	}
}

// ownsXid reports whether an Xid is that of the row's workload, and not of a neighbour on the card.
func (r *Row) ownsXid(e *health.Event) bool {
	for _, user := range e.Users {
		if e.PID != 0 && user.PID == e.PID {
			return r.isOf(user)
		}
	}
	return r.Get(model.Xids) > 0
}

func (r *Row) isOf(user health.User) bool {
	return user.Kind == r.Name(Kind) && user.Namespace == r.Name(Namespace) && user.Name == r.Name(Workload)
}

func (in *incident) subject(s *Summary) string {
	if len(in.devices) > 0 {
		return s.subject(in.devices)
	}
	if more := len(in.places) - 1; more > 0 {
		return fmt.Sprintf("%s, and %d more like it,", in.places[0], more)
	}
	return in.places[0]
}

func (b *Bill) describeXid(s *Summary, in *incident) string {
	e := in.first
	name := "Xid"
	if e.Kind == health.LoggedSXid {
		name = "SXid"
	}
	when := " at " + b.date(e.Time.UnixMilli())
	if in.count > uint64(max(len(in.devices), 1)) {
		when = fmt.Sprintf(", %d times, first%s", in.count, when)
		if in.last.Sub(e.Time) >= time.Second {
			when += " and last at " + b.date(in.last.UnixMilli())
		}
	}

	advice := "Its cause is not known. If the job failed, tell the administrators."
	switch e.Class {
	case xid.Hardware:
		advice = "That is the hardware's fault, not your program's. Tell the administrators, and run the job again from a checkpoint before that time."
	case xid.Application:
		advice = "That is most likely your program's fault, not the hardware's. Run it under compute-sanitizer to find the place."
	case xid.Informational:
		advice = "That is only a notice, and needs nothing from you."
	}
	return fmt.Sprintf("%s had %s %d%s: %s. %s", in.subject(s), name, e.Xid, when, e.Detail, advice)
}

func (b *Bill) describeProblem(s *Summary, in *incident) string {
	e := in.first
	advice := "If the job was slow or failed, tell the administrators."
	if e.Severity == health.Critical {
		advice = "That can break a job, and is not your program's fault. Tell the administrators, and run the job again elsewhere if it failed."
	}
	since := " from"
	if in.count > 1 {
		since = ", first at"
	}
	return fmt.Sprintf("%s had a problem%s %s: %s (%s). %s", in.subject(s), since, b.date(e.Time.UnixMilli()), e.Detail, e.Problem, advice)
}
