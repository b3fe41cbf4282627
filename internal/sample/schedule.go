package sample

import (
	"fmt"
	"math"
	"time"

	"gpu-textfile-collector/internal/model"
)

// A habit is how someone uses GPUs.
type habit struct {
	model.Tenant
	// name is that of a pod, before its number, or of a unit.
	name string
	// length is that of a typical run in hours, idle the chance that an hour of it does no work, and
	// utilization that of the other hours.
	length, idle, utilization float64
}

// habits returns who runs the workloads of a kind.
func habits(kind string) []habit {
	user := func(name, account string) model.Tenant { return model.Tenant{User: name, Account: account} }
	namespace := func(name string) model.Tenant { return model.Tenant{User: "root", Namespace: name} }
	switch kind {
	case model.KindSlurmJob:
		return []habit{
			{Tenant: user("hpc-user", "physics"), length: 11, idle: 0.01, utilization: 0.88},
			{Tenant: user("cfd-user", "physics"), length: 7, idle: 0.05, utilization: 0.7},
			{Tenant: user("llm-user", "language"), length: 16, idle: 0.02, utilization: 0.95},
			{Tenant: user("bio-user", "genomics"), length: 7, idle: 0.6, utilization: 0.45},
			{Tenant: user("student", "teaching"), length: 3, idle: 0.45, utilization: 0.25},
		}
	case model.KindPod:
		return []habit{
			{Tenant: namespace("ml"), name: "train", length: 12, idle: 0.03, utilization: 0.85},
			{Tenant: namespace("ml"), name: "notebook", length: 9, idle: 0.75, utilization: 0.3},
			{Tenant: namespace("serving"), name: "embed", length: 14, idle: 0.1, utilization: 0.45},
		}
	default:
		return []habit{
			{Tenant: user("root", ""), name: "ollama.service", length: 1.5, utilization: 0.6},
			{Tenant: user("root", ""), name: "transcoder.service", length: 1, utilization: 0.3},
		}
	}
}

// A run is one workload on all cards of a queue, or on one MIG instance of each.
type run struct {
	span
	habit
	workload model.Workload
	instance string
	// throttled is for the queue's first card, and stalled for all of them.
	throttled, stalled span
	// crashes is set if it ends with a fault of the first card.
	crashes bool
}

// A queueRun is a queue with its schedule.
type queueRun struct {
	Queue
	number int
	runs   []run
	// unfit is the time in which the first card waits for a reboot.
	unfit span
}

func (s *simulation) schedule(number int) *queueRun {
	q := &queueRun{Queue: s.Queues[number], number: number}
	for _, instance := range q.Cards[0].MIG {
		s.fill(q, s.span, instance)
	}
	if q.Cards[0].MIG != nil {
		return q
	}

	free := s.span
	if s.Unlucky && number == 0 {
		for _, r := range s.unluckyRuns(q) {
			s.fill(q, span{free.from, r.from}, "")
			q.runs = append(q.runs, r)
			free.from = r.until
		}
		free.from = q.unfit.until
	}
	s.fill(q, free, "")
	return q
}

// fill adds runs at random. The gaps between them are longer on weekends.
func (s *simulation) fill(q *queueRun, free span, instance string) {
	people := habits(q.Kind)
	for now := free.from; ; {
		gap := s.random.ExpFloat64() * float64(s.meanGap)
		if day := now.UTC().Weekday(); day == time.Saturday || day == time.Sunday {
			gap *= 3
		}
		who := people[s.random.IntN(len(people))]
		length := max(who.length*math.Exp(0.6*s.random.NormFloat64()), 1) * float64(time.Hour)

		start := now.Add(time.Duration(gap)).Round(time.Second)
		when := free.overlap(span{start, start.Add(time.Duration(length)).Round(time.Second)})
		if when.seconds() < time.Hour.Seconds() {
			return
		}
		r := s.newRun(q, when, who)
		r.instance = instance
		r.workload.Name += instance
		q.runs = append(q.runs, r)
		now = when.until
	}
}

// newRun numbers a workload by its queue and its first hour. No run is shorter than that hour.
func (s *simulation) newRun(q *queueRun, when span, who habit) run {
	number := s.FirstJob + 8*int(when.from.Sub(s.from).Hours()) + q.number
	workload := model.Workload{Kind: q.Kind, Name: who.name, Tenant: who.Tenant}
	switch q.Kind {
	case model.KindSlurmJob:
		workload.Name = fmt.Sprint(number)
	case model.KindPod:
		workload.Name = fmt.Sprintf("%s-%x", who.name, number)
	}
	return run{span: when, habit: who, workload: workload}
}
