package health

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// Options are the operator's choices.
type Options struct {
	// The least numbers of GPUs, of NVLinks that are up on each, and of active RDMA ports, or 0.
	ExpectedGPUs, ExpectedNVLinks, ExpectedRDMAPorts int

	Ignore Ignore
	// Acknowledge ends the reported problems that rest on history: of the subject that Only names, or else of all.
	Acknowledge bool
	Only        string
}

// Input is what one cycle knows.
type Input struct {
	*observed.Observation
	// LastCycle is the time of the cycle before, on the boot clock, or 0 if there was none.
	LastCycle time.Duration
	// Driver is why the driver is down, or nil. Devices has every GPU that was seen since boot.
	Driver  *backend.Fault
	Devices []backend.Device
	Xids    xid.Log
	// XidsReported is how far earlier cycles have read the kernel log.
	XidsReported uint64
	// Users returns who is on a GPU, or was until this cycle.
	Users func(uuid string) []User
}

// A judge works through one cycle. Its Bus is the state's, which outlives a failed read.
type judge struct {
	Input
	Options
	State
	Verdict

	rules    []rule
	gpus     []*gpu
	adapters []*adapter
	// linksSettling is set for a while after a GPU was partitioned or given away, or came back.
	linksSettling bool
}

// Fold returns the state after a cycle and the verdict on it, and leaves the old state as it is.
// The state's bus must be this cycle's, from WithBus.
func Fold(old State, in Input, opt Options) (State, Verdict) {
	j := &judge{Input: in, Options: opt, State: old.clone(), rules: allRules()}
	j.Confined = j.Bus.Confined
	j.dropStaleTrackers()
	j.endProblemsOfEarlierBoot()
	j.upgradeOpenProblems()

	j.listGPUs()
	j.rememberCards()
	j.followModes()
	j.rememberPorts()
	j.listAdapters()
	j.acknowledge()

	j.NoGPU = j.busIsEmpty() && j.Memory.Count == 0 && j.ExpectedGPUs == 0
	if !j.NoGPU {
		j.applyRules()
		j.listUnseen()
	}
	j.sumUpGPUs()
	j.sumUpPorts()
	j.saveTrends()
	j.recordXids()
	j.updateOpenProblems()
	j.Unstored = old.Unstored || !j.Memory.equal(old.Memory)
	return j.State, j.Verdict
}

func (j *judge) applyRules() {
	for _, r := range j.rules {
		if r.host != nil {
			f := r.host(j)
			j.add(r, Subject{}, f, j.Failures.Of(r.sources...))
		}
	}
	for _, g := range j.gpus {
		for _, r := range j.rules {
			if r.gpu != nil && !g.outOfReach {
				f := r.gpu(j, g)
				j.add(r, g.Subject, f, j.Failures.Of(r.sources...) || g.lacksAny(r.fields))
			}
		}
	}
	for _, a := range j.adapters {
		for _, r := range j.rules {
			if r.adapter != nil {
				j.add(r, a.Subject, r.adapter(j, a), false) // one adapter's failure says nothing of another
			}
		}
	}
	slices.SortStableFunc(j.Problems, func(a, b Problem) int { return int(b.Severity - a.Severity) })
}

// add makes a problem of a finding. Neither a failed read nor a lack of rights may make broken
// hardware look fit, so where the rule cannot tell, an open problem stays.
func (j *judge) add(r rule, subject Subject, f finding, readFailed bool) {
	p := f.Problem
	p.Name = r.name
	p.Subject = subject
	if f.isProblem() {
		p.Severity = cmp.Or(p.Severity, r.severity)
	}
	if p.FromHistory {
		p.Advice += r.acknowledgeAdvice(subject)
	}

	if open := j.Memory.open(p.key()); open != nil && !j.Ignore.covers(open.Problem) {
		cannotTell := f.unknown || (readFailed && !f.isProblem())
		latched := r.latches && open.FromHistory
		if (cannotTell || latched) && compareUrgency(open.Problem, p) > 0 {
			p = open.Problem
			p.Subject = subject
		}
	}
	switch {
	case p.Severity == OK:
	case j.Ignore.covers(p):
		j.Ignored = append(j.Ignored, p)
	default:
		j.Problems = append(j.Problems, p)
	}
}

// sumUpGPUs gives each GPU the status of its worst problem. No GPU works while the driver is down.
func (j *judge) sumUpGPUs() {
	for _, g := range j.gpus {
		sum := GPU{Subject: g.Subject, XidsFrom: j.Memory.mark(logMark(g.Subject))}
		for _, p := range j.Problems {
			if p.Subject == g.Subject || (p.Name == DriverDown && g.everCounted()) {
				sum.Status = max(sum.Status, p.Severity)
			}
		}
		sum.Unknown = sum.Status == OK && (!g.dev.Up() || j.onlyFailedReadings(g))
		if g.everCounted() || sum.Status != OK {
			j.GPUs = append(j.GPUs, sum)
		}
	}
}

// onlyFailedReadings reports whether some reading that a rule decides by failed, and none has a value.
func (j *judge) onlyFailedReadings(g *gpu) bool {
	failed := false
	for _, r := range j.rules {
		for _, field := range r.fields {
			if g.reading(field).OK() {
				return false
			}
			failed = failed || g.reading(field).Status.Broken()
		}
	}
	return failed
}
