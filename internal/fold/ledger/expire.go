package ledger

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// maxEvictions limits the length of Ledger.Evicted under a long retention.
const maxEvictions = 256

// never is the end time of something that has not ended.
const never = time.Duration(math.MaxInt64)

// superseded is the end time of a series whose labels a later process has taken.
const superseded = time.Duration(0)

// An Eviction counts ended processes that were dropped early, to stay within MaxSeries.
type Eviction struct {
	EndedAt time.Duration `json:"ended_at"`
	Count   int           `json:"count"`
}

// expireProcesses drops the ended processes that are past the retention, have a successor with
// the same labels, or would get no series. Those that ended last are kept.
func (l *Ledger) expireProcesses(now, retention time.Duration) {
	var ended []*Process
	for i := range l.Processes {
		p := &l.Processes[i]
		if !p.Live() {
			p.EndedAt = min(p.EndedAt, nonZero(now))
			ended = append(ended, p)
		}
	}
	if len(ended) > 0 {
		l.dropEnded(ended, now, retention)
	}
	l.Evicted = slices.DeleteFunc(l.Evicted, func(e Eviction) bool { return now-e.EndedAt >= retention })
}

func (l *Ledger) dropEnded(ended []*Process, now, retention time.Duration) {
	sharedEnds := l.sharedSeriesEnds()
	live := len(l.Processes) - len(ended)
	room := MaxSeries - live
	slices.SortStableFunc(ended, func(a, b *Process) int { return cmp.Compare(b.EndedAt, a.EndedAt) })
	for _, p := range ended {
		end, shared := sharedEnds[p]
		if !shared {
			end = p.EndedAt
		}
		switch {
		case end == superseded || now-end >= retention:
			l.markDropped(p)
		case room <= 0:
			l.countEviction(p.EndedAt)
			l.markDropped(p)
		default:
			room--
		}
	}
	l.Processes = slices.DeleteFunc(l.Processes, func(p Process) bool { return p.GPU == "" })
}

// sharedSeriesEnds returns the end of the series for each process that has the same labels as
// another. One process on two GPUs that had the same index makes one series. That counter would
// fall if its parts expired one by one, so each part gets the end time of the last.
func (l *Ledger) sharedSeriesEnds() map[*Process]time.Duration {
	all := make([]*Process, len(l.Processes))
	for i := range all {
		all[i] = &l.Processes[i]
	}
	ends := map[*Process]time.Duration{}
	for group := range groupByPIDAndIndex(all) {
		for i, p := range group {
			for j, other := range group {
				if i == j || !sameLabels(&p.Identity, &other.Identity) {
					continue
				}
				sameProcess := p.GPU != other.GPU && p.Start == other.Start
				otherIsNewer := j < i
				if sameProcess {
					ends[p] = max(ends[p], p.EndedAt, cmp.Or(other.EndedAt, never))
				} else if otherIsNewer {
					ends[p] = superseded
					break
				}
			}
		}
	}
	return ends
}

// markDropped marks a process for deletion by clearing its GPU.
func (l *Ledger) markDropped(p *Process) {
	meter := l.Meters[p.GPU]
	if p.InInterval {
		meter.MayLackProcesses = true
	}
	// A backlog is still there only if the cycles since its end ran without Options.Account.
	meter.Unattributed += p.Backlog.Energy
	l.Meters[p.GPU] = meter
	p.GPU = ""
}

func (l *Ledger) countEviction(endedAt time.Duration) {
	count := len(l.Evicted)
	mergeWithLast := count > 0 && (l.Evicted[count-1].EndedAt == endedAt || count >= maxEvictions)
	if !mergeWithLast {
		l.Evicted = append(l.Evicted, Eviction{})
	}
	last := &l.Evicted[len(l.Evicted)-1]
	last.EndedAt = max(last.EndedAt, endedAt)
	last.Count++
}

// expireWorkloads drops the ended workloads that are past the retention or MaxEndedWorkloads.
// Workloads that add up to one series are dropped together.
func (l *Ledger) expireWorkloads(in *Input, retention time.Duration) {
	var ended []*WorkloadTotals
	for i := range l.Workloads {
		if w := &l.Workloads[i]; w.EndedAt != 0 {
			ended = append(ended, w)
		}
	}
	if len(ended) == 0 {
		return
	}
	minors := minorsOf(in.Devices)
	sharedEnds := map[WorkloadKey]time.Duration{}
	if minors.reused {
		for i := range l.Workloads {
			w := &l.Workloads[i]
			key := minors.seriesKey(w)
			sharedEnds[key] = max(sharedEnds[key], cmp.Or(w.EndedAt, never))
		}
	}
	slices.SortStableFunc(ended, func(a, b *WorkloadTotals) int { return cmp.Compare(b.EndedAt, a.EndedAt) })
	for i, w := range ended {
		end := max(w.EndedAt, sharedEnds[minors.seriesKey(w)])
		if w.Waiting || i >= MaxEndedWorkloads || in.Now-end >= retention {
			w.GPU = "" // marks it for deletion
		}
	}
	l.Workloads = slices.DeleteFunc(l.Workloads, func(w WorkloadTotals) bool { return w.GPU == "" })
}
