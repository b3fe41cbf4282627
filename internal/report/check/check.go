// Package check turns the verdict into the answer of a monitoring plugin, for programs that drain
// or page. It also groups and prints the faults for status.
package check

import (
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
)

// A Status is the exit status of a monitoring plugin. The first three are the severities.
type Status int

// Unknown is the status of what could not be judged.
const Unknown Status = 3

func (s Status) String() string {
	if s == Unknown {
		return "unknown"
	}
	return health.Severity(s).String()
}

// Options say which problems do not count.
type Options struct {
	CriticalOnly bool
	// SlowDriver is set if the service finds the driver healthy, but too slow for the time that check has.
	SlowDriver bool
}

// A Result is the answer of one check.
type Result struct {
	Status  Status
	Summary string
	// Problems are those that count, the critical ones first. Faults has the same ones, grouped.
	Problems []health.Problem
	Faults   []Fault
	// Unseen says what could not be judged.
	Unseen []string
}

// Failed is the result of a check that could not be made.
func Failed(why string) Result { return Result{Status: Unknown, Summary: why} }

// Of returns the result for a verdict.
func Of(v *health.Verdict, opt Options) Result {
	if v.NoGPU {
		return Failed("this host has no NVIDIA GPU")
	}
	var t tally
	for _, p := range slices.Concat(v.Problems, v.Ignored) {
		belowThreshold := opt.CriticalOnly && p.Severity < health.Critical
		t.addProblem(p, belowThreshold || slices.Contains(v.Ignored, p), opt)
	}
	for _, g := range v.GPUs {
		t.addGPU(g, v)
	}
	foundNothing := t.judgedGPUs+v.GivenAway+len(t.doubts)+len(t.problems) == 0
	if foundNothing {
		t.doubts = append(t.doubts, "the driver counts no GPU")
	}
	doubts := slices.Compact(append(t.doubts, v.Undecided...))

	r := Result{Summary: t.fitSummary(v.GivenAway), Problems: t.problems, Faults: GroupFaults(t.problems)}
	if len(r.Problems) > 0 {
		r.Status = Status(r.Problems[0].Severity)
		r.Summary = Summarize(r.Faults)
	}
	if len(doubts) > 0 && r.Status != Status(health.Critical) {
		r.Status = Unknown
		r.Summary = doubts[0]
		doubts = doubts[1:]
	}
	r.Unseen = slices.Concat(doubts, v.Unseen)
	return r
}

// A tally sorts the parts of a verdict by what they mean for the result.
type tally struct {
	problems []health.Problem
	ignored  int
	// doubts are the reasons why the host cannot be called fit, although nothing is known against it.
	doubts []string

	judgedGPUs, fitGPUs int
}

func (t *tally) addProblem(p health.Problem, isIgnored bool, opt Options) {
	// That this user may not ask says nothing against the GPU. And without the driver nothing is known.
	hidesTheGPUs := p.Reason == backend.Forbidden || (isIgnored && p.Name == health.DriverDown)
	switch {
	case hidesTheGPUs:
		t.doubts = append(t.doubts, fmt.Sprintf("%s on %s: %s; %s", p.Name, p.Subject.Name(), p.Detail, p.Advice))
	case p.Reason == backend.Timeout && opt.SlowDriver:
		t.doubts = append(t.doubts, "the driver starts too slowly to be judged in time; start nvidia-persistenced, or raise --backend.timeout")
	case isIgnored:
		t.ignored++
	default:
		t.problems = append(t.problems, p)
	}
}

func (t *tally) addGPU(g health.GPU, v *health.Verdict) {
	isIgnoredDown := slices.ContainsFunc(v.Ignored, func(p health.Problem) bool { return p.Subject == g.Subject && p.Name == health.GPUDown })
	switch {
	case isIgnoredDown || g.Status == health.Critical:
		t.judgedGPUs++
	case !g.Unknown:
		t.judgedGPUs++
		t.fitGPUs++
	case !v.Confined:
		t.doubts = append(t.doubts, g.Name()+" gave no reading to judge it by")
	}
}

func (t *tally) fitSummary(givenAway int) string {
	summary := fmt.Sprintf("%d GPUs are fit for work", t.fitGPUs)
	if t.fitGPUs == 1 {
		summary = "1 GPU is fit for work"
	}
	if t.ignored > 0 {
		summary += fmt.Sprintf(" (problems ignored: %d)", t.ignored)
	}
	if givenAway > 0 {
		summary += fmt.Sprintf("; another driver has %d more", givenAway)
	}
	return summary
}

// Summarize names the first few faults. It is short, because it becomes the reason of a drain.
func Summarize(faults []Fault) string {
	const most = 4
	var parts []string
	for _, f := range faults[:min(len(faults), most)] {
		parts = append(parts, fmt.Sprintf("%s %s (%s)", f.shortSubject(), f.Name, f.Action))
	}
	if len(faults) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(faults)-most))
	}
	return strings.Join(parts, ", ")
}
