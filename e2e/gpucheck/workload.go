package main

import (
	"context"
	"fmt"
	"slices"
)

// A workload is the loads of one step, all on the same GPU.
type workload struct {
	gpu   target
	loads []*load
}

// startWorkload starts the loads one by one, so that each new PID on the GPU belongs to one load.
func (c *check) startWorkload(ctx context.Context, kinds []loadKind) (*workload, error) {
	gpu, err := c.findTarget(ctx)
	if err != nil {
		return nil, err
	}
	if len(kinds) > 1 && gpu.computeMode != "Default" {
		return nil, skipf("it needs two processes, and the compute mode of GPU %s is %s", gpu.index, gpu.computeMode)
	}
	w := &workload{gpu: gpu}
	known := c.listPIDs(ctx, gpu)
	for _, kind := range kinds {
		l, _, err := c.startLoad(ctx, gpu, kind, c.timeout)
		if err != nil {
			c.stopWorkload(ctx, w)
			return nil, err
		}
		w.loads = append(w.loads, l)
		listed := c.listPIDs(ctx, gpu)
		l.driverPID = onlyNewPID(known, listed)
		known = listed
		c.report.printf("The %s load runs on GPU %s.\n", kind, gpu.index)
	}
	// Power and clocks take a moment to follow the load. If the run ends, the next step says so.
	_ = sleep(ctx, c.span/5)
	return w, nil
}

// stopWorkload also gives the driver time to free the memory, so that the GPU shows as free again.
func (c *check) stopWorkload(ctx context.Context, w *workload) {
	for _, l := range w.loads {
		l.stop()
	}
	_ = sleep(ctx, c.span/10) // if the run ends, the next step says so
}

// listPIDs returns the PIDs that the collector sees on a GPU. If the collector fails, there are
// none: the steps that need it report the cause.
func (c *check) listPIDs(ctx context.Context, gpu target) []string {
	s, err := c.collector.newSession()
	if err != nil {
		return nil
	}
	metrics, _ := s.cycle(ctx)
	var pids []string
	for _, series := range metrics.Select(fmt.Sprintf("my_gpu_process_active{gpu=%q}", gpu.index)) {
		pids = append(pids, series.Labels["pid"])
	}
	return pids
}

// onlyNewPID returns "" unless exactly one PID was added.
func onlyNewPID(before, after []string) string {
	added := slices.DeleteFunc(slices.Clone(after), func(pid string) bool { return slices.Contains(before, pid) })
	if len(added) != 1 {
		return ""
	}
	return added[0]
}

// endLaps ends a lap of each load.
func (w *workload) endLaps(ctx context.Context) ([]lap, error) {
	var laps []lap
	for _, l := range w.loads {
		ended, err := l.endLap(ctx)
		if err != nil {
			return nil, err
		}
		laps = append(laps, ended)
	}
	return laps, nil
}

// checkRunning fails if a load has ended, since what was measured was then not under load.
func (w *workload) checkRunning() error {
	for _, l := range w.loads {
		if !l.running() {
			return fmt.Errorf("the %s load did not last: %w", l.kind, l.exitError())
		}
	}
	return nil
}
