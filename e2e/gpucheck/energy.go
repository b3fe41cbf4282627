package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

const (
	// powerTolerance allows for the power sensor, which lags and is read only now and then.
	powerTolerance = 0.15
	// utilizationTolerance and shareTolerance are in points of percent. The driver's samples
	// name one process each, so a share is an estimate.
	utilizationTolerance = 15
	shareTolerance       = 15
	// sumTolerance, in joules, allows for floating-point rounding.
	sumTolerance = 0.01

	samplesPerSpan = 40
)

// An energySpan is the time between two cycles, as under the timer.
type energySpan struct {
	first, last rig.Metrics
	gpus        []record
	// watts and utilization have nvidia-smi's samples, by UUID.
	watts, utilization map[string][]float64
	// laps has the work of each load.
	laps []lap
}

// compareEnergy compares the counter's rise with nvidia-smi's power, and the accounts with the
// rise. With a workload, it looks at that GPU only.
func (c *check) compareEnergy(ctx context.Context, w *workload) error {
	if w == nil {
		w = &workload{}
	}
	span, err := c.measureSpan(ctx, w)
	if err != nil {
		return err
	}
	var results []result
	for _, gpu := range span.gpus {
		if len(w.loads) > 0 && gpu["uuid"] != w.gpu.uuid {
			continue
		}
		found, skipped := span.compare(gpu, w)
		results = append(results, found...)
		if skipped != nil {
			c.report.skipped(c.report.section+", GPU "+gpu["index"], skipped)
		}
	}
	if len(results) > 0 {
		c.report.results(results)
	}
	return nil
}

func (c *check) measureSpan(ctx context.Context, w *workload) (*energySpan, error) {
	// The collector holds back the energy of a process for a minute while it waits for the name of
	// its pod or user, which a container often lacks. Under an empty root it does not wait.
	emptyRoot, err := os.MkdirTemp(c.runner.dir, "root")
	if err != nil {
		return nil, err
	}
	s, err := c.collector.newSession("--path.rootfs=" + emptyRoot)
	if err != nil {
		return nil, err
	}
	span := &energySpan{watts: map[string][]float64{}, utilization: map[string][]float64{}}
	// The first cycle takes longer, for the slow readings. The span lies between two steady ones.
	_, err = s.cycle(ctx)
	if err != nil {
		return nil, err
	}
	span.first, err = s.cycle(ctx)
	if err != nil {
		return nil, err
	}
	_, err = w.endLaps(ctx)
	if err != nil {
		return nil, err
	}
	err = c.sample(ctx, span)
	if err != nil {
		return nil, err
	}
	span.laps, err = w.endLaps(ctx)
	if err != nil {
		return nil, err
	}
	span.last, err = s.cycle(ctx)
	return span, err
}

func (c *check) sample(ctx context.Context, span *energySpan) error {
	end := time.Now().Add(c.span)
	for {
		var err error
		span.gpus, err = c.smi.gpus(ctx, "power.draw", "utilization.gpu")
		if err != nil {
			return err
		}
		for _, gpu := range span.gpus {
			uuid := gpu["uuid"]
			if watts, known := number(gpu["power.draw"]); known {
				span.watts[uuid] = append(span.watts[uuid], watts)
			}
			if percent, known := number(gpu["utilization.gpu"]); known {
				span.utilization[uuid] = append(span.utilization[uuid], percent)
			}
		}
		if time.Now().After(end) {
			return nil
		}
		err = sleep(ctx, c.span/samplesPerSpan)
		if err != nil {
			return err
		}
	}
}

// compare returns the results of a GPU, and why any others are missing.
func (s *energySpan) compare(gpu record, w *workload) (results []result, skipped error) {
	l := newFigureList(s.last, gpu)
	counter := selector("nvidia_energy_joules_total", l.byMinor)
	joules := s.rise(counter)
	if s.startsAnew(l) {
		return nil, skipf("without persistence mode and a process, the GPU starts anew for each reading; its counter read %.3f J, then %.3f J",
			s.first.Sum(counter), s.last.Sum(counter))
	}
	results = s.compareAverages(l, gpu["uuid"])
	if len(s.first.Select(counter)) == 0 || len(s.last.Select(counter)) == 0 {
		return results, skipf("the collector has no energy counter for it")
	}

	if samples := s.watts[gpu["uuid"]]; len(samples) > 0 {
		seconds := s.rise("gpu_textfile_last_run_timestamp_seconds")
		// The counter is read at some time within each cycle.
		const cycleLength = "gpu_textfile_run_duration_seconds"
		tolerance := powerTolerance + max(s.first.Sum(cycleLength), s.last.Sum(cycleLength))/seconds
		want := mean(samples)
		results = append(results, near(l.gpu, "energy against power", "%.1f W", want, joules/seconds, tolerance*want))
	}
	credited := s.rise(selector("my_gpu_process_energy_joules", l.byIndex))
	unattributed := s.rise(selector("nvidia_energy_unattributed_joules_total", l.byMinor))
	sum := near(l.gpu, "credited + unattributed", "%.3f J", joules, credited+unattributed, sumTolerance)
	sum.got = fmt.Sprintf("%.3f + %.3f J", credited, unattributed)
	shares, skipped := s.compareShares(l, w, joules)
	return slices.Concat(results, []result{sum}, shares), skipped
}

// startsAnew reports whether the driver shuts the GPU down whenever nobody reads it.
func (s *energySpan) startsAnew(l *figureList) bool {
	persistence := s.last.Select(selector("nvidia_persistence_mode_enabled", l.byMinor))
	notPersistent := len(persistence) > 0 && persistence[0].Value == 0
	return notPersistent && s.last.Sum(selector("my_gpu_process_active", l.byIndex)) == 0
}

// compareAverages checks the collector's means over 10 s, where it has them.
func (s *energySpan) compareAverages(l *figureList, uuid string) []result {
	var results []result
	power := figure{field: field{metric: "nvidia_power_usage_average", unit: 1000}, on: l.byMinor}
	if series := power.published(s.last); len(series) > 0 && len(s.watts[uuid]) > 0 {
		want := mean(s.watts[uuid])
		results = append(results, near(l.gpu, "mean power", "%.1f W", want, power.inShownUnit(series), powerTolerance*want))
	}
	utilization := figure{field: field{metric: "nvidia_utilization_gpu_average"}, on: l.byMinor}
	if series := utilization.published(s.last); len(series) > 0 && len(s.utilization[uuid]) > 0 {
		want := mean(s.utilization[uuid])
		results = append(results, near(l.gpu, "mean utilization", "%.1f %%", want, utilization.inShownUnit(series), utilizationTolerance))
	}
	return results
}

// compareShares checks that each load got the part of the energy that it did of the work. The
// loads repeat the same step, so the numbers of their steps say who used the GPU.
func (s *energySpan) compareShares(l *figureList, w *workload, joules float64) (results []result, skipped error) {
	if w.gpu.shared {
		return nil, skipf("the loads' shares are unknown, since someone else is using the GPU")
	}
	var allWork float64
	for _, lap := range s.laps {
		allWork += lap.rate()
	}
	for i, load := range w.loads {
		if load.driverPID == "" {
			return nil, skipf("the loads' shares are unknown, since the driver does not list the %s load under a PID of its own", load.kind)
		}
		credited := s.rise(selector("my_gpu_process_energy_joules", l.byIndex, fmt.Sprintf("pid=%q", load.driverPID)))
		what := fmt.Sprintf("share of the %s load", load.kind)
		results = append(results, near(l.gpu, what, "%.1f %%", 100*s.laps[i].rate()/allWork, 100*credited/joules, shareTolerance))
	}
	return results, nil
}

func (s *energySpan) rise(selector string) float64 {
	return s.last.Sum(selector) - s.first.Sum(selector)
}

func near(gpu, what, format string, want, got, tolerance float64) result {
	return result{
		ok:   math.Abs(got-want) <= tolerance,
		gpu:  gpu,
		what: what,
		want: fmt.Sprintf(format, want),
		got:  fmt.Sprintf(format, got),
	}
}
