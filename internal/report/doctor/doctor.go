// Package doctor explains a host: what works, what does not, and how to fix it. It changes nothing.
package doctor

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/notice"
	"gpu-textfile-collector/internal/write/state"
)

// A checkup is one run of the checks.
type checkup struct {
	cycle.Config
	view     *fold.View
	state    *state.State
	notices  []notice.Notice
	timerErr error
	// profiling is set if the service has that collector, which the checkup itself leaves off.
	profiling bool

	out      io.Writer
	problems int
}

// Run prints the report, and returns how many problems are in it. timerErr is why the
// timer's unit would refuse the service's flags.
func Run(ctx context.Context, out io.Writer, cfg cycle.Config, timerErr error, log *slog.Logger) (problems int) {
	c := &checkup{Config: cfg, timerErr: timerErr, out: out}
	// The report always shows the GPUs and who is on them, and never starts a profiling watch.
	c.Collectors = nil
	c.profiling = slices.ContainsFunc(cfg.Collectors, func(on collector.Collector) bool { return on.Name == "profiling" })
	for _, each := range collector.All() {
		at := slices.IndexFunc(cfg.Collectors, func(on collector.Collector) bool { return on.Name == each.Name })
		if at >= 0 {
			each = cfg.Collectors[at]
		}
		if cfg.Target.Name == "dcgm" {
			each.Need &^= backend.NeedProfiling
		}
		if each.Name != "profiling" && (at >= 0 || each.Name == "device" || each.Name == "process") {
			c.Collectors = append(c.Collectors, each)
		}
	}

	runner := cycle.New(c.Config, log)
	c.view, c.state = runner.Look(ctx)
	runner.Close()
	if c.view == nil {
		c.problem("interrupted before the driver answered", "run doctor again")
		return c.problems
	}
	c.notices = runner.Notices(c.view)

	c.checkGPUs(ctx)
	c.checkHealth()
	c.listProcesses()
	c.checkOutput(ctx)
	c.checkDCGMExporter()
	c.checkHost(ctx)
	c.checkKubelet()
	c.checkSlurm()
	c.checkUsage()
	fmt.Fprintf(out, "\nProblems: %d\n", c.problems)
	return c.problems
}

// reportNotices prints a source's notices as problems, and reports whether there were any.
func (c *checkup) reportNotices(source observed.Source) (found bool) {
	for _, n := range c.notices {
		if n.Source == source {
			c.problem(n.Problem, n.Advice)
			found = true
		}
	}
	return found
}

func (c *checkup) uses(source observed.Source) bool { return c.view.Observed.Consulted.Has(source) }

func (c *checkup) section(title string) { fmt.Fprintf(c.out, "%s\n", title) }

func (c *checkup) line(mark, format string, args ...any) {
	fmt.Fprintf(c.out, "  %-8s %s\n", mark, fmt.Sprintf(format, args...))
}

func (c *checkup) ok(format string, args ...any) { c.line("ok", format, args...) }

func (c *checkup) note(format string, args ...any) { c.line("note", format, args...) }

func (c *checkup) problem(what, fix string) {
	c.problems++
	c.line("PROBLEM", "%s", what)
	c.line("", "fix: %s", fix)
}
