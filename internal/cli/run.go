package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/sys/unix"

	"gpu-textfile-collector/backend/demo"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/launch"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
	"gpu-textfile-collector/internal/report/run"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/report/usage"
)

// The exit statuses of run itself are those of env and timeout. All others are the command's.
const (
	exitRunFailed     = 125
	exitCannotExecute = 126
	exitNotFound      = 127
	// exitSignalBase plus a signal's number is how a shell reports an end by that signal.
	exitSignalBase = 128
)

type runFlags struct {
	format, reportFile string
	linger             time.Duration
	// words are the positional arguments, as kingpin has parsed them.
	words []string
}

func runCommand() *command {
	flags := &runFlags{}
	return &command{
		name: "run", summary: "Run a command, and show the GPU time, memory and energy that it used.",
		details: "It needs neither root nor the service. The command follows --, and gets the streams and signals. " +
			"The exit status is the command's, or else 125 for wrong flags, 126 if it cannot be executed, and 127 if it is not found.",
		examples: []string{"run -- python train.py", "run --format=json --report-file=gpu.json -- ./benchmark"},
		general:  []string{"price.", "backend", "collector.profiling"},
		define: func(c *kingpin.CmdClause) {
			c.Flag("format", "text or json.").Default(usage.Text).HintOptions(usage.Text, usage.JSON).EnumVar(&flags.format, usage.Text, usage.JSON)
			c.Flag("report-file", "Write the report to this file, and not to standard error.").PlaceHolder("FILE").StringVar(&flags.reportFile)
			c.Flag("linger", "How long to wait for processes that the command leaves behind, while none of them is on a GPU.").
				Default("1m").DurationVar(&flags.linger)
			c.Arg("command", "The program and its arguments, after --.").StringsVar(&flags.words)
		},
		refuse:         refuseRun,
		handlesSignals: true,
		run:            flags.run,
	}
}

func refuseRun(err error) int {
	if !slices.Contains(os.Args, "--") {
		err = errNoCommand // the flag that was refused is probably the command's
	}
	return report(err, exitRunFailed)
}

var errNoCommand = errors.New("run needs -- and then a command, as in: run -- python train.py")

// commandLine returns the command as it was typed. Without the "--", a flag of the command could
// be taken for one of this program.
func (f *runFlags) commandLine(o *options) ([]string, error) {
	args := os.Args[min(len(ownArgs(os.Args))+1, len(os.Args)):]
	if len(args) == 0 || len(f.words) > len(args) {
		return nil, errNoCommand
	}
	return args, firstBroken([]rule{
		{f.linger < 0, "--linger must not be negative"},
		{o.given["report-file"] && f.reportFile == "", "--report-file is empty"},
	})
}

func (f *runFlags) run(_ context.Context, o *options, log *slog.Logger) int {
	args, err := f.commandLine(o)
	if err != nil {
		return report(err, exitRunFailed)
	}
	query, err := o.newQuery(usage.Flags{Summary: true})
	if err != nil {
		return report(err, exitRunFailed)
	}
	cmd, err := launch.Find(args)
	if err != nil {
		return reportLaunchError(err)
	}
	// A report that cannot be written should be known now, and not after a day of training.
	out, err := f.openReport()
	if err != nil {
		return report(err, exitRunFailed)
	}

	isMember := cmd.Has
	if o.Target.Name == "demo" {
		isMember = func(pid int) bool { return pid == demo.CommandPID }
		// The simulated kernel log must have its past before the first reading, or those Xids would seem new.
		_, _ = demo.New(string(o.Root)).Survey(nil) // the readings report the same error
	}
	follower := cycle.NewFollower(o.Config, workload.Clean(filepath.Base(args[0])), isMember, log)
	defer follower.Close()
	monitor := startMonitor(follower, run.New(query))
	if err := cmd.Start(); err != nil {
		monitor.finish()
		return reportLaunchError(err)
	}
	<-cmd.Exited
	f.awaitOrphans(cmd, monitor)
	if err := f.writeReport(out, monitor.finish()); err != nil {
		warn(fmt.Sprintf("cannot write the report to %s: %v", out.Name(), host.Cause(err)))
		if cmd.Status == 0 && f.reportFile != "" {
			return exitRunFailed
		}
	}

	if cmd.Status.Signaled() {
		o.endSignal = cmd.Status.Signal()
		return exitSignalBase + int(o.endSignal)
	}
	return cmd.Status.ExitStatus()
}

func reportLaunchError(err error) int {
	if launch.NotFound(err) {
		return report(err, exitNotFound)
	}
	return report(err, exitCannotExecute)
}

func (f *runFlags) openReport() (*os.File, error) {
	if f.reportFile == "" {
		return os.Stderr, nil
	}
	// With O_APPEND, a report to /dev/stdout comes after the command's output.
	file, err := os.OpenFile(f.reportFile, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o666)
	if err != nil {
		return nil, fmt.Errorf("--report-file: %w", err)
	}
	return file, nil
}

// awaitOrphans waits for the processes that the command has left behind. One that has no use for a
// GPU may be a daemon, such as ssh's, which never ends.
func (f *runFlags) awaitOrphans(cmd *launch.Command, m *monitor) {
	const checkEvery = 2 * time.Second
	lastUse := time.Now()
	sayWaiting := time.After(checkEvery)
	for {
		orphans := cmd.Branches()
		if len(orphans) == 0 {
			return
		}
		if m.onGPU.Load() {
			lastUse = time.Now()
		} else if time.Since(lastUse) >= f.linger {
			warn("not waiting any longer for " + describeOrphans(orphans))
			return
		}
		select {
		case <-cmd.Interrupted:
			warn("not waiting for " + describeOrphans(orphans))
			return
		case <-sayWaiting:
			warn("the command has ended; waiting for " + describeOrphans(orphans))
		case <-cmd.ChildEnded:
		case <-time.After(checkEvery):
		}
	}
}

func describeOrphans(orphans []launch.Process) string {
	first := fmt.Sprintf("%s (PID %d)", text.Safe(orphans[0].Name), orphans[0].PID)
	if len(orphans) > 1 {
		first += fmt.Sprintf(" and %d more", len(orphans)-1)
	}
	return first + ", which the command left running"
}

func (f *runFlags) writeReport(out *os.File, r *run.Report) error {
	var err error
	switch {
	case f.format == usage.JSON:
		warn(r.Notes()...) // or a driver that is down would look like a command without GPU work
		err = r.WriteJSON(out)
	case out == os.Stderr:
		screen := screenOf(unix.Stderr)
		screen.Rows = 0 // it may scroll
		if isTerminal(unix.Stderr) {
			fmt.Fprintln(out) // the cursor may be behind a progress bar or a ^C
		}
		err = r.WriteText(out, screen)
	default:
		err = r.WriteText(out, text.Screen{})
	}
	if out == os.Stderr {
		return err
	}
	return errors.Join(err, out.Close())
}
