package events

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/write/history"
)

// sameFaultWithin is how soon after one sign of a fault the next must come.
const sameFaultWithin = time.Minute

// A fault is what one device showed at one time. A GPU that falls off the bus logs several Xids,
// starts two problems and later ends them.
type fault struct {
	// main is the gravest of the signs, which are the Xids and the starts of problems.
	main        *health.Event
	signs, ends []*health.Event
	// resumed has the ends of problems that started again in the same cycle, as after a reboot or
	// with another severity.
	resumed []*health.Event
	// awaitsProblem is set while an Xid that needs a remedy has no problem yet. That starts with
	// the next cycle, which may be much later.
	awaitsProblem bool
}

// faultsOf groups events. A swap, or an end whose start is not among them, stands alone.
func faultsOf(lines []history.Line) (faults []*fault) {
	type eventID struct{ host, id string }
	byStart := map[eventID]*fault{}
	latest := map[slot]*fault{}
	for i := range lines {
		e := &lines[i].Event
		if started := byStart[eventID{e.Host, strings.TrimSuffix(e.ID, "/end")}]; e.Kind == health.Ended && started != nil {
			started.ends = append(started.ends, e)
			continue
		}
		if e.Kind == health.Ended || e.Kind == health.Swapped {
			faults = append(faults, &fault{main: e, signs: []*health.Event{e}})
			continue
		}

		device := slot{e.Host, cmp.Or(e.Address, e.UUID)}
		if e.Kind == health.LoggedSXid {
			device.address = "" // its problem is the host's
		}
		f := latest[device]
		if f == nil || !f.includes(e) {
			f = &fault{main: e}
			faults = append(faults, f)
			latest[device] = f
		}
		f.add(e)
		byStart[eventID{e.Host, e.ID}] = f
	}
	return faults
}

func (f *fault) includes(e *health.Event) bool {
	if len(f.ends) > 0 {
		return f.endResumedBy(e) != nil
	}
	if e.Kind == health.Started && e.Severity == health.Critical && f.awaitsProblem {
		return true
	}
	return e.Time.Sub(f.signs[len(f.signs)-1].Time).Abs() <= sameFaultWithin
}

func (f *fault) endResumedBy(e *health.Event) *health.Event {
	for _, end := range slices.Backward(f.ends) {
		if !end.Time.Equal(e.Time) {
			break
		}
		if end.Problem == e.Problem {
			return end
		}
	}
	return nil
}

func (f *fault) add(e *health.Event) {
	if end := f.endResumedBy(e); end != nil {
		f.resumed = append(f.resumed, end)
	}
	f.signs = append(f.signs, e)
	if gravity(e) > gravity(f.main) {
		f.main = e
	}
	f.awaitsProblem = e.Kind != health.Started && (f.awaitsProblem || needsRemedy(e))
}

func needsRemedy(e *health.Event) bool {
	return e.Class == xid.Hardware && xid.Key{Code: e.Xid, Class: e.Class, Switch: e.Kind == health.LoggedSXid}.Remedy() != xid.Nothing
}

// gravity ranks a cause above its effects.
func gravity(e *health.Event) int {
	switch {
	case needsRemedy(e):
		return 5
	case e.Severity == health.Critical:
		return 4
	case e.Class == xid.Hardware:
		return 3
	case e.Severity == health.Warning:
		return 2
	case e.Class != xid.Informational:
		return 1
	default:
		return 0
	}
}

// severity is OK for what says nothing against the card, such as a program's Xid.
func (f *fault) severity() health.Severity {
	switch {
	case f.main.Kind == health.Ended:
		return health.OK
	case needsRemedy(f.main):
		return health.Critical
	case f.main.Class == xid.Hardware:
		return health.Warning
	default:
		return f.main.Severity
	}
}

// nameOf returns "Xid 79", or a problem's name.
func nameOf(e *health.Event) string {
	switch e.Kind {
	case health.LoggedXid:
		return fmt.Sprint("Xid ", e.Xid)
	case health.LoggedSXid:
		return fmt.Sprint("SXid ", e.Xid)
	default:
		return cmp.Or(e.Problem, e.Kind)
	}
}

// shared groups the faults that several devices of a host showed alike, at the same time.
func shared(faults []*fault) (groups [][]*fault) {
	type likeness struct{ host, kind, name string }
	latest := map[likeness]int{}
	for _, f := range faults {
		like := likeness{f.main.Host, f.main.Kind, nameOf(f.main)}
		at, ok := latest[like]
		onSameDevice := func(other *fault) bool { return other.main.Address == f.main.Address }
		if ok && f.main.Time.Sub(groups[at][0].main.Time).Abs() <= sameFaultWithin && !slices.ContainsFunc(groups[at], onSameDevice) {
			groups[at] = append(groups[at], f)
			continue
		}
		latest[like] = len(groups)
		groups = append(groups, []*fault{f})
	}
	return groups
}
