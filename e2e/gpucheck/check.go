package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// A check is one run of all parts. The parts run one after the other, and each starts and stops
// its own children, so that a failure in one does not affect the next.
type check struct {
	options
	report    *report
	runner    *runner
	collector *collector
	smi       *smi
	// noLoad says why this host can have no load, if so.
	noLoad error
}

func newCheck(o options, report *report, tempDir string) *check {
	runner := &runner{dir: tempDir, timeout: o.timeout}
	return &check{
		options:   o,
		report:    report,
		runner:    runner,
		collector: &collector{runner: runner, binary: o.binary, args: o.collectorArgs},
		smi:       &smi{runner: runner, broken: map[string]error{}},
	}
}

// A skip is the reason why a step does not apply to this host. It is not a failure.
type skip struct{ reason string }

func (s skip) Error() string { return s.reason }

func skipf(format string, args ...any) error { return skip{fmt.Sprintf(format, args...)} }

func (c *check) runAll(ctx context.Context) {
	c.report.printf("gpu-check, %s. It stops after %v at the latest.\n", time.Now().UTC().Format(time.DateTime+" MST"), c.limit)
	err := c.checkOtherCollectors(ctx)
	if err != nil {
		c.report.incomplete("Start", err)
		return
	}
	c.step(ctx, "Host", c.describeHost)

	// This recording needs neither nvidia-smi nor a working driver.
	c.step(ctx, "Driver calls, no load", func(ctx context.Context) error {
		return c.recordAndTime(ctx, "gpu-check.jsonl", c.span, closeDriver)
	})
	c.compareAll(ctx, "no load", nil)

	c.noLoad = errors.New("PyTorch was not tried")
	c.step(ctx, "PyTorch", c.tryPyTorch)
	c.underLoad(ctx, "One load", []loadKind{heavyLoad}, func(ctx context.Context, w *workload) error {
		c.step(ctx, "Driver calls, one load", func(ctx context.Context) error {
			return c.recordAndTime(ctx, "gpu-check-one-load.jsonl", c.span, closeDriver)
		})
		c.compareAll(ctx, "one load", w)
		return nil
	})
	c.underLoad(ctx, "Two loads", []loadKind{heavyLoad, lightLoad}, func(ctx context.Context, w *workload) error {
		c.step(ctx, "Recording, two loads", func(ctx context.Context) error {
			_, err := c.saveRecording(ctx, "gpu-check-two-loads.jsonl", c.span, closeDriver)
			return err
		})
		c.step(ctx, "Energy, two loads", func(ctx context.Context) error { return c.compareEnergy(ctx, w) })
		return nil
	})
	c.underLoad(ctx, "Recording, spinning kernel", []loadKind{spinLoad}, func(ctx context.Context, _ *workload) error {
		_, err := c.saveRecording(ctx, "gpu-check-spin.jsonl", 2*c.span, closeDriver)
		return err
	})
	c.underLoad(ctx, "Driver calls, training loop, driver kept open", []loadKind{trainLoad}, func(ctx context.Context, _ *workload) error {
		return c.recordAndTime(ctx, "gpu-check-train.jsonl", 2*c.span, keepDriverOpen)
	})

	// This part is last, because it can do with fewer rounds if time is short.
	c.underLoad(ctx, "Slowdown", []loadKind{launchLoad, allocateLoad}, c.measureSlowdown)
}

func (c *check) compareAll(ctx context.Context, phase string, w *workload) {
	c.step(ctx, "Values, "+phase, c.compareValues)
	c.step(ctx, "Energy, "+phase, func(ctx context.Context) error { return c.compareEnergy(ctx, w) })
}

// step runs f under a heading, and reports why it failed or was skipped.
func (c *check) step(ctx context.Context, name string, f func(context.Context) error) {
	c.report.heading(name)
	err := context.Cause(ctx)
	if err == nil {
		err = f(ctx)
	}
	if _, skipped := errors.AsType[skip](err); skipped {
		c.report.skipped(name, err)
	} else if err != nil {
		c.report.incomplete(name, err)
	}
}

// underLoad is a step that runs f while the loads run on one GPU.
func (c *check) underLoad(ctx context.Context, name string, kinds []loadKind, f func(context.Context, *workload) error) {
	c.step(ctx, name, func(ctx context.Context) error {
		if c.noLoad != nil {
			return skipf("no load: %v", c.noLoad)
		}
		w, err := c.startWorkload(ctx, kinds)
		if err != nil {
			return err
		}
		defer c.stopWorkload(ctx, w)
		err = f(ctx, w)
		if err != nil {
			return err
		}
		return w.checkRunning()
	})
}
