package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// exitDegraded is the collector's status when it has published, but the driver or a GPU is down.
const exitDegraded = 3

// A collector runs the program under test, never twice at once: overlapping profiling samples
// have crashed drivers, and two runs would disturb each other's timings.
type collector struct {
	runner *runner
	binary string
	args   []string
	last   *child
}

// A session is a series of the collector's runs that share a state, in a directory of their own.
type session struct {
	collector *collector
	dir       string
	flags     []string
}

func (c *collector) newSession(flags ...string) (*session, error) {
	dir, err := os.MkdirTemp(c.runner.dir, "collector")
	if err != nil {
		return nil, err
	}
	return &session{collector: c, dir: dir, flags: flags}, nil
}

// start runs the collector with the user's flags, and then with those that keep it away from the
// service's files. With a defaults file, the last value of a flag wins.
func (s *session) start(ctx context.Context, command string, flags ...string) (*child, error) {
	c := s.collector
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if c.last != nil && c.last.running() {
		return nil, fmt.Errorf("an earlier run of the collector, PID %d, is stuck", c.last.cmd.Process.Pid)
	}
	// The collector must give up on a hung GPU in time to publish the others.
	defaults := []string{command, "--defaults-file=" + os.DevNull, fmt.Sprint("--backend.timeout=", c.runner.timeout*3/4)}
	directories := []string{
		"--state.directory=" + filepath.Join(s.dir, "state"),
		"--data.directory=" + filepath.Join(s.dir, "data"),
		"--output.directory=" + s.dir,
	}
	cmd := exec.Command(c.binary, slices.Concat(defaults, c.args, s.flags, flags, directories)...)
	// If this program runs in a systemd unit, the collector is still not that unit's service.
	cmd.Env = append(os.Environ(), "INVOCATION_ID=", "NOTIFY_SOCKET=")
	started, err := c.runner.start(cmd)
	if err != nil {
		return nil, err
	}
	c.last = started
	return started, nil
}

// runOnce runs one cycle, as the timer does.
func (s *session) runOnce(ctx context.Context) error {
	run, err := s.start(ctx, "collect", "--interval=0")
	if err != nil {
		return err
	}
	err = run.wait(ctx, s.collector.runner.timeout)
	if !run.running() && run.cmd.ProcessState.ExitCode() == exitDegraded {
		return nil // the metrics say what is down
	}
	return err
}

// cycle runs one cycle and returns its metrics.
func (s *session) cycle(ctx context.Context) (rig.Metrics, error) {
	err := s.runOnce(ctx)
	if err != nil {
		return nil, err
	}
	metrics, err := rig.Parse(s.published())
	if err != nil {
		return nil, fmt.Errorf("the collector's output: %w", err)
	}
	if metrics.Sum("nvidia_up") != 1 {
		return nil, fmt.Errorf("the collector cannot read the driver: %s", label(metrics.Select("nvidia_error"), "reason"))
	}
	return metrics, nil
}

// published returns the text of the last cycle's metrics, or "" before the first.
func (s *session) published() string { return rig.ReadFile(filepath.Join(s.dir, "gpu_textfile.prom")) }

// record returns a recording. One that is stopped early is whole, and comes with the error.
func (s *session) record(ctx context.Context, cycles int, interval time.Duration) (string, error) {
	run, err := s.start(ctx, "record", fmt.Sprint("--cycles=", cycles), fmt.Sprint("--interval=", interval))
	if err != nil {
		return "", err
	}
	err = run.wait(ctx, time.Duration(cycles)*interval+s.collector.runner.timeout)
	return run.read("stdout"), err
}

// label returns a label of the first series.
func label(series rig.Metrics, name string) string {
	if len(series) == 0 {
		return absent
	}
	return series[0].Labels[name]
}
