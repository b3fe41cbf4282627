package sample

import (
	"fmt"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/fold/xid"
)

// unluckyRuns returns the three jobs that go wrong, in order, and adds their events. They lie at
// fixed parts of the history, which must be at least five days long.
func (s *simulation) unluckyRuns(q *queueRun) []run {
	total := s.until.Sub(s.from).Hours()
	people := habits(q.Kind)
	at := func(part, hours float64) span {
		start := float64(int(part * total))
		return s.hours(start, start+hours)
	}

	hot := s.newRun(q, at(0.25, 18), people[0])
	hot.throttled = hot.hours(6.4, 13.7)
	s.addProblem(q, hot.throttled, &hot, health.Event{
		Problem: "thermal_slowdown", Severity: health.Warning, Action: health.Inspect, Detail: "it is slowed down by heat, at 91 C",
	})

	hung := s.newRun(q, at(0.5, 16), people[2])
	hung.stalled = hung.hours(9.3, 16)

	crashed := s.newRun(q, at(0.75, 9.5), people[1])
	crashed.crashes = true
	q.unfit = crashed.hours(9.5, 28)
	const doubleBitError = 48
	key := xid.Key{Code: doubleBitError, Class: xid.Hardware}
	s.addEvent(q, crashed.until, &crashed, health.Event{Kind: health.LoggedXid, Xid: key.Code, Class: key.Class, Count: 1, Detail: key.Meaning()})
	s.addProblem(q, q.unfit, &crashed, health.Event{
		Problem: "xid", Severity: health.Critical, Action: health.Reset, Detail: fmt.Sprintf("Xid %d: %s", key.Code, key.Meaning()),
	})
	return []run{hot, hung, crashed}
}

func (s *simulation) addProblem(q *queueRun, during span, victim *run, start health.Event) {
	start.Kind = health.Started
	id := s.addEvent(q, during.from, victim, start)
	s.addEvent(q, during.until, nil, health.Event{ID: id + "/end", Kind: health.Ended, Problem: start.Problem, Severity: start.Severity})
}

// addEvent completes an event of the queue's first card, and returns its id.
func (s *simulation) addEvent(q *queueRun, at time.Time, victim *run, e health.Event) string {
	card := q.Cards[0]
	if e.ID == "" {
		e.ID = fmt.Sprintf("%s/%d", s.stream(), len(s.history.Events))
	}
	e.Time = at.UTC()
	e.Host = s.Name
	e.UUID = card.GPU
	e.Index = card.Index
	e.Address = card.PCIBusID
	e.Model = card.Model
	e.Serial = card.Serial
	if victim != nil {
		e.Users = []health.User{{Workload: victim.workload}}
	}
	s.history.Events = append(s.history.Events, e)
	return e.ID
}
