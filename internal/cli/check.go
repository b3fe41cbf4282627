package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/report/check"
)

// checkTimeout leaves the worker its time to exit within the 10 s that check promises.
const checkTimeout = 7500 * time.Millisecond

func checkCommand() *command {
	var opt check.Options
	var format string
	return &command{
		name: "check", summary: "Say whether the GPUs are fit for work, as a monitoring plugin does.",
		details: "It exits with 0 for ok, 1 for a warning, 2 for critical, and 3 for unknown or wrong flags. " +
			"It takes no lock, changes nothing, and answers within 10 s unless --backend.timeout is given.",
		examples: []string{"check", "check --critical-only --ignore=nvlink_down"},
		general:  []string{"health.", "backend", "backend.timeout", defaultsFlag}, ofService: true,
		define: func(cmd *kingpin.CmdClause) {
			cmd.Flag("critical-only", "Leave out warnings.").BoolVar(&opt.CriticalOnly)
			cmd.Flag("ignore", "Leave out a problem. Repeat it, or use commas, for more.").PlaceHolder("PROBLEM").StringsVar(&opt.Ignore)
			cmd.Flag("format", "text or json.").Default("text").EnumVar(&format, "text", "json")
		},
		refuse: refuseCheck,
		run: func(ctx context.Context, o *options, log *slog.Logger) int {
			opt.Ignore = strings.FieldsFunc(strings.Join(opt.Ignore, ","), func(r rune) bool { return r == ',' || r == ' ' })
			for _, name := range opt.Ignore {
				if !slices.Contains(health.Names(), name) {
					return refuseCheck(fmt.Errorf("--ignore: %q is no problem; they are %s", name, strings.Join(health.Names(), ", ")))
				}
			}
			result, write := o.checkGPUs(ctx, log, opt), check.Result.WriteText
			if format == "json" {
				write = check.Result.WriteJSON
			}
			if err := write(result, os.Stdout); err != nil {
				return report(err, int(check.Unknown))
			}
			return int(result.Status)
		},
	}
}

// refuseCheck also writes to stdout, which is all that a monitoring system shows.
func refuseCheck(err error) int {
	write := check.Result.WriteText
	if lastValue(os.Args, "format", "") == "json" {
		write = check.Result.WriteJSON
	}
	_ = write(check.Failed(err.Error()), os.Stdout) // stderr has it too
	return report(err, int(check.Unknown))
}

func (o *options) checkGPUs(ctx context.Context, log *slog.Logger, opt check.Options) check.Result {
	o.judgeOnce()
	o.useServiceData()
	if !o.given["backend.timeout"] {
		service := o.savedState()
		o.Timeout, opt.SlowDriver = checkTimeout, service.DriverTook > checkTimeout/2 && host.Uptime()-service.Uptime < time.Minute
	}
	// It judges only the GPUs. Asking who is on them would take time, and the driver's global lock.
	for i := range o.Collectors {
		c := &o.Collectors[i]
		c.Need &^= backend.NeedProcesses | backend.NeedSamples | backend.NeedProfiling
		c.Optional, c.Sources = nil, slices.DeleteFunc(slices.Clone(c.Sources), func(s observed.Source) bool {
			return s != observed.FromKernelLog && s != observed.FromBus && s != observed.FromHistory
		})
	}
	runner := cycle.New(o.Config, log)
	defer runner.Close()
	view, _ := runner.Look(ctx)
	if view == nil {
		return check.Failed("interrupted before the driver answered")
	}
	return check.Of(&view.Health, opt)
}
