package ledger

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// Series returns the processes that get their own series, live ones first, and how many do not.
func (l *Ledger) Series() (kept []*Process, dropped int) {
	kept = make([]*Process, 0, min(len(l.Processes), MaxSeries))
	for _, live := range []bool{true, false} {
		for i := range l.Processes {
			p := &l.Processes[i]
			if p.Live() == live && len(kept) < MaxSeries {
				kept = append(kept, p)
			}
		}
	}
	dropped = len(l.Processes) - len(kept) + l.Untracked
	for _, eviction := range l.Evicted {
		dropped += eviction.Count
	}
	return kept, dropped
}

// A ProcessSeries is what is published under one PID, GPU index and set of names.
type ProcessSeries struct {
	*Process
	// Replaced is set if a later process has its PID and GPU index.
	Replaced bool
	Metered  bool
}

// ProcessSeries is Series for metrics that name the GPU by its index. After indices have
// shifted, one process may be on two GPUs under the same index. Its figures are then added up.
func (l *Ledger) ProcessSeries() (series []ProcessSeries, dropped int) {
	kept, dropped := l.Series()
	series = make([]ProcessSeries, 0, len(kept))
	for group := range groupByPIDAndIndex(kept) {
		first := len(series)
		for i, p := range group {
			duplicate := slices.IndexFunc(series[first:], func(s ProcessSeries) bool {
				return sameLabels(&s.Identity, &p.Identity)
			})
			if duplicate < 0 {
				series = append(series, ProcessSeries{Process: p, Replaced: i > 0, Metered: l.Metered(p)})
				continue
			}
			merged := &series[first+duplicate]
			merged.Process = merged.plus(p)
			merged.Metered = merged.Metered || l.Metered(p)
		}
	}
	return series, dropped
}

// plus returns a copy of p with the other's figures added. If only one is listed, it must be p.
func (p *Process) plus(other *Process) *Process {
	sum := *p
	sum.Energy += other.Energy
	sum.Apportioned += other.Apportioned
	if other.Now.Listed {
		addReading(&sum.Now.Memory, other.Now.Memory)
		addReading(&sum.Now.SM, other.Now.SM)
		addReading(&sum.Now.Bandwidth, other.Now.Bandwidth)
	}
	return &sum
}

// groupByPIDAndIndex sorts the processes, and yields the groups that have the same PID and GPU
// index. The most recent process of a group comes first.
func groupByPIDAndIndex(processes []*Process) iter.Seq[[]*Process] {
	slices.SortFunc(processes, func(a, b *Process) int {
		if a.PID != b.PID {
			return cmp.Compare(a.PID, b.PID)
		}
		return cmp.Or(
			cmp.Compare(a.Index, b.Index),
			cmp.Compare(b.recency(), a.recency()),
			cmp.Compare(b.Start, a.Start),
		)
	})
	return func(yield func([]*Process) bool) {
		for rest := processes; len(rest) > 0; {
			size := 1
			for size < len(rest) && rest[size].PID == rest[0].PID && rest[size].Index == rest[0].Index {
				size++
			}
			if !yield(rest[:size]) {
				return
			}
			rest = rest[size:]
		}
	}
}

// recency ranks listed processes highest, then other live ones, then ended ones by their end.
func (p *Process) recency() time.Duration {
	switch {
	case p.Now.Listed:
		return never
	case p.Live():
		return never - 1
	default:
		return p.EndedAt
	}
}

// A WorkloadSeries is what is published under one minor number and set of names.
type WorkloadSeries struct {
	*WorkloadTotals
	Minor string
}

// WorkloadSeries returns the workloads that get series, live ones first, and how many do not.
// If a GPU has taken the minor number of one that is gone, the totals on both are added up, and
// the gauges are those of the GPU that is up.
func (l *Ledger) WorkloadSeries(devices []backend.Device) (series []WorkloadSeries, dropped int) {
	minors := minorsOf(devices)
	indexByKey := map[WorkloadKey]int{}
	for _, live := range []bool{true, false} {
		for i := range l.Workloads {
			w := &l.Workloads[i]
			dev := minors.devices[w.GPU]
			isLive := w.EndedAt == 0
			if dev == nil || isLive != live {
				continue
			}
			key := minors.seriesKey(w)
			index, duplicate := indexByKey[key]
			switch {
			case duplicate && dev.Up():
				series[index].WorkloadTotals = w.plus(series[index].WorkloadTotals)
			case duplicate:
				series[index].WorkloadTotals = series[index].plus(w)
			case len(series) == MaxWorkloadSeries:
				dropped++
			default:
				if minors.reused {
					indexByKey[key] = len(series)
				}
				series = append(series, WorkloadSeries{WorkloadTotals: w, Minor: dev.Minor})
			}
		}
	}
	return series, dropped
}

// plus returns a copy of w with the other's counters added. The gauges stay those of w.
func (w *WorkloadTotals) plus(other *WorkloadTotals) *WorkloadTotals {
	sum := *w
	sum.add(other.Totals)
	sum.Waiting = w.Waiting && other.Waiting
	return &sum
}

// minors finds each GPU's minor number.
type minors struct {
	devices map[string]*backend.Device // by UUID
	// reused is set if two GPUs have the same minor number.
	reused bool
}

func minorsOf(devices []backend.Device) minors {
	m := minors{devices: make(map[string]*backend.Device, len(devices))}
	taken := map[string]bool{}
	for i := range devices {
		dev := &devices[i]
		m.devices[dev.UUID] = dev
		if taken[dev.Minor] {
			m.reused = true
		}
		taken[dev.Minor] = true
	}
	return m
}

// seriesKey returns a workload's key with the GPU's minor number in place of its UUID.
func (m minors) seriesKey(w *WorkloadTotals) WorkloadKey {
	key := w.WorkloadKey
	if dev := m.devices[w.GPU]; dev != nil {
		key.GPU = dev.Minor
	}
	return key
}
