// Package collector turns a cycle's view into metrics. Every collector is a pure function.
package collector

import (
	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

// All returns the collectors in the order in which they run.
func All() []Collector {
	all := []Collector{
		deviceCollector(),
		clocksCollector(),
		pcieCollector(),
		eccCollector(),
		processCollector(),
		energyCollector(),
		metagpuCollector(),
		workloadCollector(),
		xidCollector(),
		nvlinkCollector(),
		migCollector(),
		profilingCollector(),
		healthCollector(),
		rdmaCollector(),
		allocationCollector(),
		dcgmExporterCollector(),
	}
	for i := range all {
		all[i].Uses = bitsOf(all[i].Sources)
	}
	return all
}

// A Collector is one switchable group of metrics.
type Collector struct {
	Name, Help   string
	OffByDefault bool
	// Need is what it asks of the driver.
	Need backend.Need
	// Sources are consulted for it, and must all work for it to succeed.
	Sources observed.Sources
	// Optional sources are consulted too, but it succeeds without them.
	Optional observed.Sources
	// Uses is Sources for Gather.
	Uses Source

	rows    []row
	others  []*metric
	collect func(*fold.View, *sink)
	// catalogue, if set, describes the metrics in place of rows and others.
	catalogue func(Collector) string
}

// Options are the operator's choices.
type Options struct {
	OmitUnsupported bool
	DCGMExporter    DCGMExporterOptions
	// NVLinkPerGPU publishes sums for each GPU in place of the series for each link.
	NVLinkPerGPU bool
}

// Render runs the collectors. The last section holds the always-present metrics.
func Render(collectors []Collector, v *fold.View, opt Options) []Section {
	status := &sink{}
	var sections []Section
	for _, c := range collectors {
		s := &sink{status: status, options: &opt}
		for i := range v.Snapshot.Devices {
			if dev := &v.Snapshot.Devices[i]; dev.Up() {
				s.addRows(c.rows, &dev.Readings, dev.Minor)
			} else {
				s.addRowsOfDownGPU(c.rows, dev)
			}
		}
		if c.collect != nil {
			c.collect(v, s)
		}
		sections = append(sections, s.section(c.Name))
		status.add(collectorSuccess, truth(!v.Failed(c.Sources...)), c.Name)
	}
	collectStatus(v, status)
	return append(sections, status.section(""))
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
