// Package check words the verdict as a monitoring plugin does, for programs that drain or page.
package check

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/report/text"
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
	// SlowDriver is set if the service finds the driver sound, but too slow for the time that check has.
	SlowDriver bool
}

// A Result is the answer of one check.
type Result struct {
	Status   Status
	Summary  string
	Problems []health.Problem
	Unseen   []string
}

// Failed is the result of a check that could not be made.
func Failed(why string) Result { return Result{Status: Unknown, Summary: why} }

// Of returns the result for a verdict.
func Of(v *health.Verdict, opt Options) Result {
	if v.NoGPU {
		return Failed("this host has no NVIDIA GPU")
	}
	r := Result{Unseen: slices.Clone(v.Unseen)}
	var unjudged []string
	ignored := 0
	for _, p := range slices.Concat(v.Problems, v.Ignored) {
		skip := slices.Contains(v.Ignored, p) || (opt.CriticalOnly && p.Severity < health.Critical)
		switch {
		// That this user may not ask says nothing against the GPU.
		case p.Reason == backend.Forbidden, skip && p.Name == health.DriverDown:
			unjudged = append(unjudged, p.Name+" on "+p.Subject.Name()+": "+p.Detail+"; "+p.Advice)
		case p.Reason == backend.Timeout && opt.SlowDriver:
			unjudged = append(unjudged, "the driver starts too slowly to be judged in time; start nvidia-persistenced, or raise --backend.timeout")
		case skip:
			ignored++
		default:
			r.Problems = append(r.Problems, p)
		}
	}
	var judged, fit int
	for _, g := range v.GPUs {
		isIgnoredDown := slices.ContainsFunc(v.Ignored, func(p health.Problem) bool { return p.Subject == g.Subject && p.Name == health.GPUDown })
		switch {
		case isIgnoredDown, g.Status == health.Critical:
			judged++
		case !g.Unknown:
			judged++
			fit++
		case !v.Confined:
			unjudged = append(unjudged, g.Name()+" gave no reading to judge it by")
		}
	}
	if judged+v.GivenAway+len(unjudged)+len(r.Problems) == 0 {
		unjudged = append(unjudged, "the driver counts no GPU")
	}
	unjudged = append(unjudged, v.Undecided...)
	r.Summary = fitSummary(fit, v.GivenAway, ignored)

	if len(r.Problems) > 0 {
		r.Status = Status(r.Problems[0].Severity)
		r.Summary = problemSummary(r.Problems)
	}
	if len(unjudged) > 0 && r.Status != Status(health.Critical) {
		r.Status = Unknown
		r.Summary = unjudged[0]
		unjudged = unjudged[1:]
	}
	r.Unseen = append(slices.Compact(unjudged), r.Unseen...)
	return r
}

func fitSummary(gpus, givenAway, ignored int) string {
	summary := fmt.Sprintf("%d GPUs are fit for work", gpus)
	if gpus == 1 {
		summary = "1 GPU is fit for work"
	}
	if ignored > 0 {
		summary += fmt.Sprintf(" (problems ignored: %d)", ignored)
	}
	if givenAway > 0 {
		summary += fmt.Sprintf("; another driver has %d more", givenAway)
	}
	return summary
}

// problemSummary is short, because it becomes the reason of a drain.
func problemSummary(problems []health.Problem) string {
	const most = 4
	var parts []string
	for _, p := range problems[:min(len(problems), most)] {
		parts = append(parts, fmt.Sprintf("%s %s (%s)", p.Subject.Name(), p.Name, p.Action))
	}
	if len(problems) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(problems)-most))
	}
	return strings.Join(parts, ", ")
}

// WriteText prints the summary line, and a line for each problem.
func (r Result) WriteText(out io.Writer) error {
	lines := []string{strings.ToUpper(r.Status.String()) + ": " + r.Summary}
	if len(r.Unseen) > 0 {
		lines[0] += ". Not seen: " + strings.Join(r.Unseen, ". ")
	}
	for _, p := range r.Problems {
		name := p.Subject.Name()
		lines = append(lines, fmt.Sprintf("%s %s, %s: %s. Action: %s; %s", p.Severity, p.Name, name, p.Detail, p.Action, p.Advice))
	}
	for i, line := range lines {
		lines[i] = strings.ReplaceAll(text.Safe(line), "|", "/") // a bar would start the performance data
	}
	_, err := io.WriteString(out, strings.Join(lines, "\n")+"\n")
	return err
}

// WriteJSON prints one object.
func (r Result) WriteJSON(out io.Writer) error {
	type problem struct {
		Problem  string          `json:"problem"`
		Severity health.Severity `json:"severity"`
		Action   health.Action   `json:"action"`
		UUID     string          `json:"uuid"`
		Address  string          `json:"pci_bus_id"`
		Detail   string          `json:"detail"`
		Advice   string          `json:"advice"`
	}
	problems := []problem{}
	for _, p := range r.Problems {
		problems = append(problems, problem{p.Name, p.Severity, p.Action, p.UUID, p.Address, p.Detail, p.Advice})
	}
	return json.NewEncoder(out).Encode(struct {
		Status   string    `json:"status"`
		Summary  string    `json:"summary"`
		Problems []problem `json:"problems"`
		Unseen   []string  `json:"unseen,omitempty"`
	}{r.Status.String(), r.Summary, problems, r.Unseen})
}
