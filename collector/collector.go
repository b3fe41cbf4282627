// Package collector turns what a cycle learnt into metrics. Every collector is a pure function.
package collector

import (
	"time"

	dto "github.com/prometheus/client_model/go"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/fold/xid"
)

// All returns the collectors in the order in which they run.
func All() []Collector {
	return []Collector{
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
	}
}

// A Collector is one switchable group of metrics.
type Collector struct {
	Name, Help   string
	OffByDefault bool
	// Need is what it asks of the driver, and Uses is everything that its success depends on.
	Need backend.Need
	Uses Source

	rows    []row
	others  []*metric
	collect func(*Input, *sink)
}

// A Source is a set of the things that a cycle may consult.
type Source uint8

// The sources.
const (
	Driver Source = 1 << iota
	// Owners are the processes in the ledger, named from the host's files.
	Owners
	// Accounts are the energy and time in the ledger.
	Accounts
	Checkpoint
	KernelLog
	// SavedState is the state file. What counts on it is not published unless it was saved.
	SavedState
)

// Any reports whether s includes at least one of the sources.
func (s Source) Any(sources Source) bool { return s&sources != 0 }

// Input is everything that a cycle learnt.
type Input struct {
	Snapshot backend.Snapshot
	Ledger   ledger.Ledger
	Shares   shares.Table
	Xid      xid.Log
	Failed   Source

	// DefaultShares is the number of shares of a GPU where kubelet does not say.
	DefaultShares   int
	OmitUnsupported bool

	Backend  string
	Finished time.Time
	Duration time.Duration
}

// A Group is the sorted output of one collector, or, without a name, the always-present metrics.
type Group struct {
	Name     string
	Families []*dto.MetricFamily
}

// Gather runs the collectors. The last group holds the always-present metrics.
func Gather(collectors []Collector, in *Input) []Group {
	status := &sink{}
	var groups []Group
	for _, c := range collectors {
		s := &sink{status: status, omitUnsupported: in.OmitUnsupported}
		for dev := range in.up {
			s.addRows(c.rows, &dev.Readings, dev.Minor)
		}
		if c.collect != nil {
			c.collect(in, s)
		}
		groups = append(groups, Group{Name: c.Name, Families: s.sorted()})
		status.add(collectorSuccess, truth(!in.Failed.Any(c.Uses)), c.Name)
	}
	collectStatus(in, status)
	return append(groups, Group{Families: status.sorted()})
}

// up yields the GPUs that were read.
func (in *Input) up(yield func(*backend.Device) bool) {
	for i := range in.Snapshot.Devices {
		if dev := &in.Snapshot.Devices[i]; dev.Up() && !yield(dev) {
			return
		}
	}
}

// devices returns all GPUs, up or down, by UUID.
func (in *Input) devices() map[string]*backend.Device {
	byUUID := make(map[string]*backend.Device, len(in.Snapshot.Devices))
	for i := range in.Snapshot.Devices {
		byUUID[in.Snapshot.Devices[i].UUID] = &in.Snapshot.Devices[i]
	}
	return byUUID
}

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
