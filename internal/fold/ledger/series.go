package ledger

import (
	"cmp"
	"iter"
	"slices"

	"gpu-textfile-collector/backend"
)

// Series returns the processes that get series of their own, live ones first, and how many do not.
func (l *Ledger) Series() (kept []*Process, dropped int) {
	kept = make([]*Process, 0, min(len(l.Processes), MaxSeries))
	for _, live := range []bool{true, false} {
		for i := range l.Processes {
			if p := &l.Processes[i]; p.Live() == live && len(kept) < MaxSeries {
				kept = append(kept, p)
			}
		}
	}
	dropped = len(l.Processes) - len(kept) + l.Untracked
	for _, e := range l.Evicted {
		dropped += e.Count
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

// ProcessSeries is Series for metrics that name the GPU by its index. Once indices have
// shifted, one process may be on two GPUs under the same index, and its parts add up.
func (l *Ledger) ProcessSeries() (series []ProcessSeries, dropped int) {
	kept, dropped := l.Series()
	series = make([]ProcessSeries, 0, len(kept))
	for group := range byPID(kept) {
		first := len(series)
		for i, p := range group {
			at := slices.IndexFunc(series[first:], func(s ProcessSeries) bool { return sameNames(&s.Identity, &p.Identity) })
			if at < 0 {
				series = append(series, ProcessSeries{p, i > 0, l.Metered(p)})
				continue
			}
			s := &series[first+at]
			s.Process, s.Metered = s.plus(p), s.Metered || l.Metered(p)
		}
	}
	return series, dropped
}

// plus returns a copy with the figures of both. The other is listed only if p is.
func (p *Process) plus(other *Process) *Process {
	both := *p
	both.Energy, both.Apportioned = p.Energy+other.Energy, p.Apportioned+other.Apportioned
	if other.Now.Listed {
		sum(&both.Now.Memory, other.Now.Memory)
		sum(&both.Now.SM, other.Now.SM)
		sum(&both.Now.Bandwidth, other.Now.Bandwidth)
	}
	return &both
}

// byPID sorts the processes, and yields those with the same PID and GPU index together: listed
// ones first, then live ones, then those that ended last.
func byPID(processes []*Process) iter.Seq[[]*Process] {
	rank := func(p *Process) int64 {
		if p.Now.Listed {
			return int64(never)
		}
		return int64(cmp.Or(p.EndedAt, never-1))
	}
	slices.SortFunc(processes, func(a, b *Process) int {
		if a.PID != b.PID {
			return cmp.Compare(a.PID, b.PID)
		}
		return cmp.Or(cmp.Compare(a.Index, b.Index), cmp.Compare(rank(b), rank(a)), cmp.Compare(b.Start, a.Start))
	})
	return func(yield func([]*Process) bool) {
		for rest := processes; len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n].PID == rest[0].PID && rest[n].Index == rest[0].Index {
				n++
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// A WorkloadSeries is what is published under one minor number and set of names.
type WorkloadSeries struct {
	*WorkloadTotals
	Minor string
}

// WorkloadSeries returns the workloads that get series, live ones first, and how many do not.
// Where a GPU has taken the minor number of one that is gone, the totals on both add up, and
// the gauges are those of the GPU that is up.
func (l *Ledger) WorkloadSeries(devices []backend.Device) (series []WorkloadSeries, dropped int) {
	minors, seen := minorsOf(devices), map[WorkloadKey]int{}
	for _, live := range []bool{true, false} {
		for i := range l.Workloads {
			w := &l.Workloads[i]
			dev := minors.devices[w.GPU]
			if dev == nil || (w.EndedAt == 0) != live {
				continue
			}
			if at, ok := seen[minors.labels(w)]; ok {
				both, other := *series[at].WorkloadTotals, w
				if dev.Up() {
					both, other = *w, series[at].WorkloadTotals
				}
				both.add(other.Totals)
				both.Waiting = both.Waiting && other.Waiting
				series[at].WorkloadTotals = &both
			} else if len(series) == MaxWorkloadSeries {
				dropped++
			} else {
				if minors.shared {
					seen[minors.labels(w)] = len(series)
				}
				series = append(series, WorkloadSeries{w, dev.Minor})
			}
		}
	}
	return series, dropped
}

// minors knows each GPU's minor number, and whether two have the same.
type minors struct {
	devices map[string]*backend.Device
	shared  bool
}

func minorsOf(devices []backend.Device) minors {
	m, taken := minors{devices: make(map[string]*backend.Device, len(devices))}, map[string]bool{}
	for i := range devices {
		dev := &devices[i]
		m.devices[dev.UUID], m.shared, taken[dev.Minor] = dev, m.shared || taken[dev.Minor], true
	}
	return m
}

// labels returns a workload's key with the minor number for the GPU.
func (m minors) labels(w *WorkloadTotals) WorkloadKey {
	key := w.WorkloadKey
	if dev := m.devices[w.GPU]; dev != nil {
		key.GPU = dev.Minor
	}
	return key
}
