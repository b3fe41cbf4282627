package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/check"
	"gpu-textfile-collector/internal/report/events"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
	"gpu-textfile-collector/internal/write/state"
)

// checkTimeout leaves the worker its time to exit within the 10 s that check promises.
const checkTimeout = 7500 * time.Millisecond

func healthCommands() []*command {
	return []*command{checkCommand(), eventsCommand(), acknowledgeCommand()}
}

func (o *options) defineHealth(app *kingpin.Application) {
	app.Flag("health.expected-gpus", "Fewer GPUs than this are critical.").PlaceHolder("COUNT").IntVar(&o.Fold.Health.ExpectedGPUs)
	app.Flag("backend.let-sleep", "Leave a runtime-suspended GPU alone, and read an idle one seldom enough that it can sleep.").BoolVar(&o.LetSleep)
}

func (o *options) settleHealth() error {
	return firstBroken([]rule{
		{o.Fold.Health.ExpectedGPUs < 0, "--health.expected-gpus must not be negative"},
		{o.LetSleep && o.Target.Name == "dcgm", "--backend.let-sleep needs --backend=nvml: DCGM keeps every GPU awake"},
		{o.LetSleep && o.KeepOpen, "--backend.let-sleep and --backend.keep-open exclude each other: an open driver keeps every GPU awake"},
	})
}

// judgeOnce makes the options those of one reading, with a verdict even if the service publishes none.
func (o *options) judgeOnce() {
	o.Interval = 0
	o.Collectors = slices.DeleteFunc(o.Collectors, func(c collector.Collector) bool { return c.Name == "health" || c.Name == "profiling" })
	for _, c := range collector.All() {
		if c.Name == "health" {
			o.Collectors = append(o.Collectors, c)
		}
	}
}

// useServiceData points a user who names no folder at the service's data, where there is any.
func (o *options) useServiceData() {
	if _, err := os.Stat(state.ServiceDataDir); err == nil && !o.given["state.directory"] && !o.given["data.directory"] && o.Target.Name != "demo" {
		o.DataDir = state.ServiceDataDir
	}
}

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
	_ = check.Failed(err.Error()).WriteText(os.Stdout) // stderr has it too
	return report(err, int(check.Unknown))
}

func (o *options) checkGPUs(ctx context.Context, log *slog.Logger, opt check.Options) check.Result {
	o.judgeOnce()
	o.useServiceData()
	if !o.given["backend.timeout"] {
		o.Timeout = checkTimeout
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

func eventsCommand() *command {
	var format string
	return &command{
		name: "events", summary: "Print the history of faults, which outlives reboots.",
		details:  "Each problem's start and end and each Xid, with the kernel's line, the GPU's serial, and who was on it.",
		examples: []string{"events", "events --format=json"},
		general:  []string{"data.directory", defaultsFlag}, ofService: true,
		define: func(cmd *kingpin.CmdClause) {
			cmd.Flag("format", "text, or json for JSON Lines.").Default("text").EnumVar(&format, "text", "json")
		},
		run: func(_ context.Context, o *options, _ *slog.Logger) int {
			o.useServiceData()
			// The state goes first, so that an event on its way to the file is in one of the two.
			pending := o.savedState().Health.Pending
			lines, skipped, err := history.Events(o.DataDir, pending)
			switch {
			case errors.Is(err, os.ErrPermission):
				return report(fmt.Errorf("%w; the events name users, so run as root", err), exitFailed)
			case err != nil:
				return report(err, exitFailed)
			case skipped > 0:
				fmt.Fprintf(os.Stderr, "%s: lines skipped in %s, as damaged or from a later release: %d\n", program, o.DataDir, skipped)
			case len(lines) == 0 && format == "text":
				fmt.Printf("No fault is recorded in %s.\n", o.DataDir)
			}
			if format == "json" {
				return report(events.WriteJSON(os.Stdout, lines), exitFailed)
			}
			return report(events.WriteText(os.Stdout, lines, time.Local), exitFailed)
		},
	}
}

func acknowledgeCommand() *command {
	var name string
	return &command{
		name: "acknowledge", summary: "End the problems that rest on history, once they are dealt with.",
		details: "Those are an Xid, fewer GPUs than before, a link that was better, and errors counted since boot. " +
			"A problem that the GPU still shows stays. The metrics follow with the service's next cycle.",
		examples: []string{"acknowledge", "acknowledge 3"},
		general:  []string{defaultsFlag}, ofService: true,
		define: func(cmd *kingpin.CmdClause) {
			cmd.Arg("GPU", "Its index, UUID or PCI address. Without one: every GPU, and the host.").StringVar(&name)
		},
		run: func(ctx context.Context, o *options, log *slog.Logger) int {
			return report(o.acknowledge(ctx, log, name), exitFailed)
		},
	}
}

func (o *options) acknowledge(ctx context.Context, log *slog.Logger, name string) error {
	dataDir := o.DataDir
	if o.useServiceData(); o.DataDir != dataDir {
		return errors.New("only root can acknowledge the service's problems; run as root, or name your own --state.directory")
	}
	if address, ok := observed.PCIAddress(name); ok {
		name = address
	}
	o.judgeOnce()
	runner := cycle.New(o.Config, log)
	view := runner.Acknowledge(ctx, name)
	runner.Close()
	if view == nil {
		return errors.New("nothing was acknowledged; mend the cause above, and try again")
	}
	verdict := &view.Health
	gpu, found := verdict.Find(name)
	if name != "" && !found && len(verdict.Acknowledged) == 0 {
		return fmt.Errorf("no GPU has the index, UUID or PCI address %q; `%s status` lists them", name, program)
	}
	if len(verdict.Acknowledged) == 0 {
		fmt.Println("Nothing to acknowledge.")
	}
	for _, p := range verdict.Acknowledged {
		fmt.Println(text.Safe(fmt.Sprintf("Acknowledged %s on %s: %s", p.Name, p.Subject.Name(), p.Detail)))
	}
	for _, p := range verdict.Problems {
		if name == "" || found && p.Subject == gpu.Subject {
			fmt.Println(text.Safe(fmt.Sprintf("Still there: %s on %s: %s", p.Name, p.Subject.Name(), p.Detail)))
		}
	}
	return nil
}
