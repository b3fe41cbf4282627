package cli

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/check"
	"gpu-textfile-collector/internal/write/history"
)

// checkTimeout leaves the worker its time to exit within the 10 s that check promises.
const checkTimeout = 7500 * time.Millisecond

func checkCommand() *command {
	var opt check.Options
	var ignore health.Ignore
	var format string
	return &command{
		name: "check", summary: "Say whether the GPUs are fit for work, as a monitoring plugin does.",
		details: "It exits with 0 for ok, 1 for a warning, 2 for critical, and 3 for unknown or wrong flags. " +
			"It takes no lock, changes nothing, and answers within 10 s unless --backend.timeout is given.",
		examples: []string{"check", "check --critical-only --ignore=nvlink_down"},
		general:  []string{"health.", "backend", "backend.timeout", defaultsFlag}, ofService: true,
		define: func(cmd *kingpin.CmdClause) {
			cmd.Flag("critical-only", "Leave out warnings.").BoolVar(&opt.CriticalOnly)
			cmd.Flag("ignore", "Leave out a problem, or one Xid as in xid:109. Repeat it, or use commas, for more.").PlaceHolder("PROBLEM").SetValue(&ignore)
			cmd.Flag("format", "text or json.").Default("text").EnumVar(&format, "text", "json")
		},
		refuse: refuseCheck,
		run: func(ctx context.Context, o *options, log *slog.Logger) int {
			o.Fold.Health.Ignore = append(o.Fold.Health.Ignore, ignore...)
			result := o.checkGPUs(ctx, log, opt)
			if err := printResult(result, format); err != nil {
				return report(err, int(check.Unknown))
			}
			return int(result.Status)
		},
	}
}

func printResult(result check.Result, format string) error {
	screen := outputScreen()
	switch {
	case format == "json":
		return result.WriteJSON(os.Stdout)
	case screen.Columns > 0:
		return result.WriteScreen(os.Stdout, screen)
	default:
		return result.WriteText(os.Stdout)
	}
}

// refuseCheck also writes to stdout, which is all that a monitoring system shows.
func refuseCheck(err error) int {
	_ = printResult(check.Failed(err.Error()), lastValue(os.Args, "format", "")) // stderr has it too
	return report(err, int(check.Unknown))
}

func (o *options) checkGPUs(ctx context.Context, log *slog.Logger, opt check.Options) check.Result {
	o.judgeOnce()
	o.useServiceData()
	if !o.given["backend.timeout"] {
		service := o.savedState()
		serviceRuns := host.Uptime()-service.Uptime < time.Minute
		opt.SlowDriver = serviceRuns && service.DriverTook > checkTimeout/2
		o.Timeout = checkTimeout
	}
	o.readOnlyForRules()
	runner := cycle.New(o.Config, log)
	defer runner.Close()
	view, _ := runner.Look(ctx)
	if view == nil {
		return check.Failed("interrupted before the driver answered")
	}
	return check.Of(&view.Health, opt)
}

// readOnlyForRules saves the time, and the driver's global lock, that the other readings take. But
// while the service finds something down, the call that fails may be any that the service makes.
func (o *options) readOnlyForRules() {
	need := health.Need()
	memory, _ := history.Recall(o.DataDir) // the verdict reports that error
	if memory.ReportsDown() {
		need = ^backend.NeedProfiling
	}
	sources := health.Sources()
	isUnused := func(s observed.Source) bool { return !sources.Has(s) }
	for i := range o.Collectors {
		c := &o.Collectors[i]
		c.Need &= need
		c.Sources = slices.DeleteFunc(slices.Clone(c.Sources), isUnused)
		c.Optional = slices.DeleteFunc(slices.Clone(c.Optional), isUnused)
	}
}
