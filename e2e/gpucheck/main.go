// Command gpu-check tests the gpu-textfile-collector beside it on a host with real GPUs. It times
// the driver's calls, compares the collector's values with nvidia-smi, checks the energy accounts,
// measures how much the collector slows a workload down, and saves recordings. It changes no GPU
// setting. Arguments after -- go to the collector. docs/gpu-check.md is its manual.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// defaultLimit leaves 30 s of 8 minutes for stopping the children; see stopLimit.
const defaultLimit = 7*time.Minute + 30*time.Second

// options are the command line.
type options struct {
	binary        string
	collectorArgs []string
	outDir        string
	python        string
	gpu           string
	share         bool
	span          time.Duration
	interval      time.Duration
	rounds        int
	timeout       time.Duration
	limit         time.Duration
}

func main() {
	o := parseFlags()
	err := o.validate()
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpu-check:", err)
		os.Exit(2)
	}
	err = run(o)
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpu-check:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	var o options
	besideThis := filepath.Join(filepath.Dir(rig.Get(os.Executable())), "gpu-textfile-collector")
	flag.StringVar(&o.binary, "binary", besideThis, "the collector to check")
	flag.StringVar(&o.outDir, "out", ".", "the directory for the report and the recordings")
	flag.StringVar(&o.python, "python", "python3", "the interpreter that has PyTorch; empty for no load")
	flag.StringVar(&o.gpu, "gpu", "", "the index of the GPU to load, as in nvidia-smi (default: the last free one)")
	flag.BoolVar(&o.share, "share", false, "load a GPU even if someone else is using it")
	flag.DurationVar(&o.span, "span", 10*time.Second, "the length of an energy comparison, and about that of a recording")
	flag.DurationVar(&o.interval, "interval", 10*time.Second, "the collector's interval, and the length of a window in which the workload is timed")
	flag.IntVar(&o.rounds, "rounds", 6, "how often the workload is timed beside each kind of collector")
	flag.DurationVar(&o.timeout, "timeout", 40*time.Second, "how long a command may be late before it counts as hung")
	flag.DurationVar(&o.limit, "limit", defaultLimit, "when the whole run stops")
	flag.Parse()
	o.collectorArgs = flag.Args()
	return o
}

func (o options) validate() error {
	if min(o.span, o.interval, o.timeout, o.limit) <= 0 {
		return errors.New("-span, -interval, -timeout and -limit must be above 0")
	}
	if o.rounds < minRounds {
		return fmt.Errorf("-rounds must be at least %d, to show the noise", minRounds)
	}
	return nil
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, o.limit, fmt.Errorf("the run reached its -limit of %v", o.limit))
	defer cancel()
	// A closed standard output must not end the run before it has cleaned up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	report, err := newReport(o.outDir)
	if err != nil {
		return fmt.Errorf("%w; pass another -out", err)
	}
	tempDir, err := os.MkdirTemp("", "gpu-check")
	if err != nil {
		return fmt.Errorf("%w; set TMPDIR", err)
	}
	defer os.RemoveAll(tempDir)

	newCheck(o, report, tempDir).runAll(ctx)
	return report.finish()
}

func stopSignals() []os.Signal {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}
