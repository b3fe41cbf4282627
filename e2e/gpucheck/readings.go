package main

import (
	"context"
	"maps"
	"slices"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

// tries is how often a value is read before it counts as wrong.
const tries = 4

// A comparison sets cycles of the collector between views of nvidia-smi. A figure passes if it
// agrees in any of them.
type comparison struct {
	// shown has all texts that nvidia-smi gave for each figure, by key.
	shown   map[string][]string
	results []result
	// notCompared has the readings that no figure covers.
	notCompared []string
}

// compareValues compares every reading that nvidia-smi shows too.
func (c *check) compareValues(ctx context.Context) error {
	comparison := &comparison{shown: map[string][]string{}}
	err := c.tryValues(ctx, comparison)
	if len(comparison.results) == 0 {
		return err
	}
	c.report.results(comparison.results)
	for _, command := range slices.Sorted(maps.Keys(c.smi.broken)) {
		c.report.skipped(c.report.section+", nvidia-smi "+command, c.smi.broken[command])
	}
	if len(comparison.notCompared) > 0 {
		c.report.printf("Not compared, as nvidia-smi does not show them here: %s.\n", strings.Join(comparison.notCompared, ", "))
	}
	return err
}

func (c *check) tryValues(ctx context.Context, comparison *comparison) error {
	help, err := c.runner.output(ctx, "nvidia-smi", "--help-query-gpu")
	if err != nil {
		return err
	}
	fields := knownFields(help)
	s, err := c.collector.newSession()
	if err != nil {
		return err
	}
	// The values that count are those of a steady cycle, in which the slow readings come from the state.
	_, err = s.cycle(ctx)
	if err != nil {
		return err
	}
	before, err := c.smi.view(ctx, fields)
	if err != nil {
		return err
	}
	for range tries {
		metrics, err := s.cycle(ctx)
		if err != nil {
			return err
		}
		after, err := c.smi.view(ctx, fields)
		if err != nil {
			return err
		}
		comparison.add(before.figures(metrics), after.figures(metrics), metrics)
		if !slices.ContainsFunc(comparison.results, func(r result) bool { return !r.ok }) {
			break
		}
		before = after
	}
	return nil
}

// add compares one cycle. It leaves out what was not there both before and after it, such as a
// process that began or ended.
func (c *comparison) add(before, after []figure, metrics rig.Metrics) {
	passed := map[string]result{}
	for _, r := range c.results {
		if r.ok {
			passed[r.gpu+" "+r.what] = r
		}
	}
	wasThere := map[string]bool{}
	for _, f := range before {
		wasThere[f.key()] = true
		c.shown[f.key()] = append(c.shown[f.key()], f.shown)
	}

	c.results = nil
	for _, f := range after {
		if !wasThere[f.key()] {
			continue
		}
		r, hasPassed := passed[f.key()]
		if !hasPassed {
			r = f.compare(metrics, append(slices.Clone(c.shown[f.key()]), f.shown))
		}
		c.results = append(c.results, r)
	}
	c.results = append(c.results, failedReads(metrics)...)
	c.notCompared = uncoveredReadings(metrics, after)
}

func failedReads(metrics rig.Metrics) []result {
	var results []result
	for _, s := range metrics.Select(`nvidia_read_failed{reason="failed"}`) {
		gpu := label(metrics.Select(`nvidia_device_up{minor="`+s.Labels["minor"]+`"}`), "index")
		results = append(results, result{gpu: gpu, what: s.Labels["metric"], want: "a reading", got: "failed"})
	}
	slices.SortFunc(results, func(a, b result) int { return strings.Compare(a.gpu+a.what, b.gpu+b.what) })
	return results
}

// uncoveredReadings returns the names of the GPUs' metrics that have no figure, without those
// that the collector works out itself, and those that compareEnergy covers.
func uncoveredReadings(metrics rig.Metrics, figures []figure) []string {
	noReadings := []string{
		"nvidia_up", "nvidia_error", "nvidia_unsupported", "nvidia_read_failed", "nvidia_health_", "nvidia_workload_",
		"nvidia_tenant_", "nvidia_allocation_", "nvidia_energy_", "nvidia_power_usage_average", "nvidia_utilization_gpu_average",
	}
	names := map[string]bool{}
	for _, s := range metrics {
		isDerived := slices.ContainsFunc(noReadings, func(prefix string) bool { return strings.HasPrefix(s.Name, prefix) })
		if strings.HasPrefix(s.Name, "nvidia_") && !isDerived {
			names[s.Name] = true
		}
	}
	for _, f := range figures {
		delete(names, f.metric)
	}
	return slices.Sorted(maps.Keys(names))
}
