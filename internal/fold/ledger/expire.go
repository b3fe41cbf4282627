package ledger

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// maxEvictions bounds Ledger.Evicted under a long retention.
const maxEvictions = 256

// never is the end of what still lives.
const never = time.Duration(math.MaxInt64)

// An Eviction counts processes that were dropped within their retention, for want of room.
type Eviction struct {
	EndedAt time.Duration `json:"ended_at"`
	Count   int           `json:"count"`
}

// expireProcesses drops the ended processes that are past the retention, have a successor with
// the same labels, or would get no series. The newest are kept.
func (l *Ledger) expireProcesses(now, retention time.Duration) {
	var ended []*Process
	for i := range l.Processes {
		if p := &l.Processes[i]; !p.Live() {
			p.EndedAt = min(p.EndedAt, max(now, 1))
			ended = append(ended, p)
		}
	}
	if len(ended) > 0 {
		ends := l.seriesEnds()
		room := MaxSeries - (len(l.Processes) - len(ended))
		slices.SortStableFunc(ended, func(a, b *Process) int { return cmp.Compare(b.EndedAt, a.EndedAt) })
		for _, p := range ended {
			switch end, shared := ends[p]; {
			case (shared && end == 0) || now-cmp.Or(end, p.EndedAt) >= retention:
				l.drop(p)
			case room <= 0:
				l.noteEvicted(p.EndedAt)
				l.drop(p)
			default:
				room--
			}
		}
		l.Processes = slices.DeleteFunc(l.Processes, func(p Process) bool { return p.GPU == "" })
	}
	l.Evicted = slices.DeleteFunc(l.Evicted, func(e Eviction) bool { return now-e.EndedAt >= retention })
}

// seriesEnds looks at the processes whose labels are another's too. One process on two GPUs
// that had the same index makes one series, which would fall if its parts went one by one, so
// each has the end of the last. A process whose labels a later one has taken has the end 0.
func (l *Ledger) seriesEnds() map[*Process]time.Duration {
	all := make([]*Process, len(l.Processes))
	for i := range all {
		all[i] = &l.Processes[i]
	}
	ends := map[*Process]time.Duration{}
	for group := range byPID(all) {
		for i, p := range group {
			for j, other := range group {
				if i == j || !sameNames(&p.Identity, &other.Identity) {
					continue
				}
				if p.GPU != other.GPU && p.Start == other.Start {
					ends[p] = max(ends[p], p.EndedAt, cmp.Or(other.EndedAt, never))
				} else if j < i {
					ends[p] = 0
					break
				}
			}
		}
	}
	return ends
}

func (l *Ledger) drop(p *Process) {
	m := l.Meters[p.GPU]
	m.Gaps = m.Gaps || p.InInterval
	m.Unattributed += p.Backlog.Energy // left only by cycles that keep no accounts
	l.Meters[p.GPU], p.GPU = m, ""
}

func (l *Ledger) noteEvicted(endedAt time.Duration) {
	if n := len(l.Evicted); n == 0 || (l.Evicted[n-1].EndedAt != endedAt && n < maxEvictions) {
		l.Evicted = append(l.Evicted, Eviction{})
	}
	last := &l.Evicted[len(l.Evicted)-1]
	last.EndedAt, last.Count = max(last.EndedAt, endedAt), last.Count+1
}

// expireWorkloads drops the ended workloads that are past the retention or the bound. Those
// that make one series go together.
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
	ends := map[WorkloadKey]time.Duration{}
	if minors.shared {
		for i := range l.Workloads {
			w := &l.Workloads[i]
			ends[minors.labels(w)] = max(ends[minors.labels(w)], cmp.Or(w.EndedAt, never))
		}
	}
	slices.SortStableFunc(ended, func(a, b *WorkloadTotals) int { return cmp.Compare(b.EndedAt, a.EndedAt) })
	for i, w := range ended {
		if w.Waiting || i >= MaxEndedWorkloads || in.Now-max(w.EndedAt, ends[minors.labels(w)]) >= retention {
			w.GPU = ""
		}
	}
	l.Workloads = slices.DeleteFunc(l.Workloads, func(w WorkloadTotals) bool { return w.GPU == "" })
}
