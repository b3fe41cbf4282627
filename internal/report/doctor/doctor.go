// Package doctor explains a host: what works, what does not, and how to fix it. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/write/state"
)

// An exam is one run of the checks.
type exam struct {
	cycle.Config
	out      io.Writer
	problems int
}

// Run prints the report, and returns how many problems are in it.
func Run(ctx context.Context, out io.Writer, cfg cycle.Config, log *slog.Logger) (problems int) {
	// The report always shows the GPUs and who is on them, and never starts a profiling watch.
	enabled := cfg.Collectors
	cfg.Collectors = slices.DeleteFunc(collector.All(), func(c collector.Collector) bool {
		on := slices.ContainsFunc(enabled, func(e collector.Collector) bool { return e.Name == c.Name })
		return c.Name == "profiling" || (!on && c.Name != "device" && c.Name != "process")
	})
	e := &exam{Config: cfg, out: out}

	st, stateErr := state.Peek(cfg.StateDir, cfg.Root.BootID())
	runner := cycle.New(cfg, log)
	in, faults := runner.Observe(ctx, &st)
	runner.Close()
	if ctx.Err() != nil {
		e.problem("interrupted before the driver answered", "run doctor again")
		return e.problems
	}

	e.checkGPUs(in, faults)
	e.listProcesses(in)
	e.checkOutput(ctx, &st)
	e.checkHost(ctx, in, faults, stateErr)
	fmt.Fprintf(out, "\nProblems: %d\n", e.problems)
	return e.problems
}

func (e *exam) section(title string) { fmt.Fprintf(e.out, "%s\n", title) }

func (e *exam) line(mark, format string, args ...any) {
	fmt.Fprintf(e.out, "  %-8s %s\n", mark, fmt.Sprintf(format, args...))
}

func (e *exam) ok(format string, args ...any) { e.line("ok", format, args...) }

func (e *exam) note(format string, args ...any) { e.line("note", format, args...) }

func (e *exam) problem(what, fix string) {
	e.problems++
	e.line("PROBLEM", "%s", what)
	e.line("", "fix: %s", fix)
}
