package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// minRounds is the least that shows how much the figures vary.
const minRounds = 2

// A mode is a way to run the collector beside the workload.
type mode string

const (
	noCollector mode = "none"
	timerMode   mode = "timer"
	daemonMode  mode = "daemon"
)

// roundOrder returns the modes of a round. Six rounds have every order, so that neither a drift,
// such as a warming GPU, nor the mode before favours any of them.
func roundOrder(round int) []mode {
	orders := [][]mode{
		{noCollector, timerMode, daemonMode},
		{daemonMode, timerMode, noCollector},
		{timerMode, daemonMode, noCollector},
		{noCollector, daemonMode, timerMode},
		{daemonMode, noCollector, timerMode},
		{timerMode, noCollector, daemonMode},
	}
	return orders[round%len(orders)]
}

// A round has one window of each mode, and for each window the lap of each load.
type round map[mode][]lap

// A slowdownTest times the workload in windows of one interval. A window with a collector has
// one steady cycle.
type slowdownTest struct {
	*check
	workload      *workload
	timer, daemon *session
	// daemonClosed counts the windows in which the daemon did not keep the driver open.
	daemonClosed int
}

func (c *check) measureSlowdown(ctx context.Context, w *workload) error {
	timer, err := c.collector.newSession(closeDriver)
	if err != nil {
		return err
	}
	daemon, err := c.collector.newSession(closeDriver, "--backend.keep-open-while-busy", fmt.Sprint("--interval=", c.interval))
	if err != nil {
		return err
	}
	_, err = timer.cycle(ctx) // the first one also has the slow readings
	if err != nil {
		return err
	}
	c.report.printf("Timing them in windows of %v: with no collector, with the timer's fresh run, and with\n", c.interval)
	c.report.printf("the daemon under --backend.keep-open-while-busy.\n")
	test := &slowdownTest{check: c, workload: w, timer: timer, daemon: daemon}
	rounds, err := test.runRounds(ctx)
	if len(rounds) < minRounds {
		return fmt.Errorf("only %d of %d rounds ended: %w", len(rounds), c.rounds, err)
	}

	c.report.printf("%d rounds of one window each.\n", len(rounds))
	for i, l := range w.loads {
		c.report.printf("\n%s", table(slowdownRows(l.kind, rounds, i)))
	}
	if w.gpu.shared {
		c.report.note("NOTE Slowdown: someone else was using the GPU, which adds to the noise.")
	}
	if test.daemonClosed > 0 {
		c.report.note(fmt.Sprintf("NOTE Slowdown: the daemon closed the driver in %d windows. It saw no process, or a GPU that needs a reset.", test.daemonClosed))
	}
	if err != nil {
		return fmt.Errorf("after %d of %d rounds: %w", len(rounds), c.rounds, err)
	}
	return nil
}

// runRounds returns the complete rounds, also with an error.
func (t *slowdownTest) runRounds(ctx context.Context) ([]round, error) {
	var rounds []round
	var lastRound time.Duration
	deadline, _ := ctx.Deadline()
	for n := range t.rounds {
		if time.Until(deadline) < lastRound {
			return rounds, skipf("no time is left for another round; raise -limit")
		}
		begin := time.Now()
		err := t.checkStillAlone(ctx)
		if err != nil {
			return rounds, err
		}
		windows := round{}
		for _, m := range roundOrder(n) {
			windows[m], err = t.runWindow(ctx, m)
			if err != nil {
				return rounds, err
			}
		}
		rounds = append(rounds, windows)
		lastRound = time.Since(begin)
	}
	return rounds, nil
}

// checkStillAlone gives the GPU up to a job that has started on it.
func (t *slowdownTest) checkStillAlone(ctx context.Context) error {
	if t.share {
		return nil
	}
	processes, err := t.smi.processes(ctx)
	if err != nil {
		return err
	}
	if len(processesOn(t.workload.gpu.uuid, processes)) > len(t.workload.loads) {
		return skipf("someone else has started to use GPU %s", t.workload.gpu.index)
	}
	return nil
}

func (t *slowdownTest) runWindow(ctx context.Context, m mode) ([]lap, error) {
	switch m {
	case timerMode:
		return t.timeWorkload(ctx, func() error { return t.timer.runOnce(ctx) })
	case daemonMode:
		return t.runDaemonWindow(ctx)
	default:
		return t.timeWorkload(ctx, func() error { return nil })
	}
}

// runDaemonWindow keeps the daemon's start, its first cycle and its exit outside the window.
func (t *slowdownTest) runDaemonWindow(ctx context.Context) ([]lap, error) {
	stale := t.daemon.published()
	daemon, err := t.daemon.start(ctx, "collect")
	if err != nil {
		return nil, err
	}
	defer daemon.stop()
	err = daemon.await(ctx, t.timeout, func() bool { return t.daemon.published() != stale })
	if err != nil {
		return nil, err
	}
	first := t.daemon.published()
	// With this delay, the second cycle ends well before the window does.
	err = sleep(ctx, t.interval/20)
	if err != nil {
		return nil, err
	}
	// The worker, which holds the driver, is the daemon's only child.
	if len(rig.Children(daemon.cmd.Process.Pid)) == 0 {
		t.daemonClosed++
	}
	return t.timeWorkload(ctx, func() error {
		// Polling all through the window would be a load that the other modes lack.
		err := sleep(ctx, t.interval)
		if err != nil {
			return err
		}
		return daemon.await(ctx, t.timeout, func() bool { return t.daemon.published() != first })
	})
}

// timeWorkload returns the laps of a window that has the action and lasts for at least an interval.
func (t *slowdownTest) timeWorkload(ctx context.Context, action func() error) ([]lap, error) {
	_, err := t.workload.endLaps(ctx)
	if err != nil {
		return nil, err
	}
	end := time.Now().Add(t.interval)
	err = action()
	if err != nil {
		return nil, err
	}
	err = sleep(ctx, time.Until(end))
	if err != nil {
		return nil, err
	}
	return t.workload.endLaps(ctx)
}

// slowdownRows describes one load. Each window is compared with the one without a collector in
// the same round.
func slowdownRows(kind loadKind, rounds []round, load int) [][]string {
	operations := map[loadKind]string{launchLoad: "LAUNCHES", allocateLoad: "ALLOCATIONS"}[kind]
	rows := [][]string{{"COLLECTOR", operations + "/S", "SD", "CHANGE (95 % CI)", "LONGEST STEP: MEDIAN", "WORST", "BY ROUND (ms)"}}
	for _, m := range []mode{noCollector, timerMode, daemonMode} {
		var rates, changes, longest []float64
		for _, r := range rounds {
			window := r[m][load]
			baseline := r[noCollector][load]
			rates = append(rates, window.rate())
			changes = append(changes, 100*(window.rate()/baseline.rate()-1))
			longest = append(longest, 1000*window.LongestStep)
		}
		change := "-"
		if m != noCollector {
			change = describeChange(changes)
		}
		rows = append(rows, []string{
			string(m),
			fmt.Sprintf("%.1f", mean(rates)),
			fmt.Sprintf("%.2f %%", 100*standardDeviation(rates)/mean(rates)),
			change,
			fmt.Sprintf("%.2f ms", median(longest)),
			fmt.Sprintf("%.2f ms", slices.Max(longest)),
			fmt.Sprintf("%.1f", longest),
		})
	}
	return rows
}

func (l lap) rate() float64 { return l.Operations / l.Seconds }

func describeChange(percents []float64) string {
	change := mean(percents)
	margin := marginOfError(percents)
	verdict := "within the noise"
	if change+margin < 0 {
		verdict = "slower"
	} else if change-margin > 0 {
		verdict = "faster"
	}
	return fmt.Sprintf("%+.2f ± %.2f %%, %s", change, margin, verdict)
}
