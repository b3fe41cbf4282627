package ledger

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// nonZero returns a time that can be stored in a field where 0 means "not set".
func nonZero(now time.Duration) time.Duration { return max(now, 1) }

// skipSuspendedTime moves the saved times forward by the length of a suspend, so that no energy
// and no GPU time falls into it. That includes the GPUs that this cycle could not read.
func (l *Ledger) skipSuspendedTime(suspended time.Duration) {
	if suspended == 0 {
		return
	}
	skip := func(times ...*time.Duration) {
		for _, t := range times {
			if *t > 0 {
				*t += suspended
			}
		}
	}
	for uuid, m := range l.Meters {
		skip(&m.CounterAt, &m.SuspectAt, &m.ListedAt)
		l.Meters[uuid] = m
	}
	for i := range l.Processes {
		backlog := &l.Processes[i].Backlog
		skip(&backlog.From, &backlog.To)
	}
}

// countTime gives each claim its time span since the last complete process list.
func (g *gpu) countTime(m *Meter, in *Input) {
	g.previouslyListedAt = m.ListedAt
	if g.ProcessStatus != backend.OK {
		return
	}
	sinceLastList := model.Interval{From: g.ReadAt, To: g.ReadAt}
	if m.ListedAt != 0 {
		sinceLastList.From = min(m.ListedAt, g.ReadAt)
	}
	for _, c := range g.claims {
		c.span = c.timeOnGPU(sinceLastList, in.JobNotes)
	}
	// A process has a claim for each of its instances, so it is updated only after all have their span.
	for _, c := range g.claims {
		c.InLastList = c.Now.Listed
	}
	m.ListedAt = g.ReadAt
}

// timeOnGPU returns the part of the time between two process lists in which the process ran.
// It is empty if the process may have started or ended at any time in a long interval.
func (p *Process) timeOnGPU(between model.Interval, notes []observed.JobNote) model.Interval {
	switch {
	case p.InLastList && p.Now.Listed:
		return between
	case p.Now.Listed:
		if p.Visible && between.Length() <= LongInterval {
			return model.Interval{From: max(p.startedAt(), between.From), To: between.To}
		}
	case p.InLastList:
		goneAt := min(p.EndedAt, between.To)
		if goneAt-between.From <= LongInterval {
			return model.Interval{From: between.From, To: p.likelyEnd(between.From, goneAt, notes)}
		}
	}
	return model.Interval{}
}

// likelyEnd estimates when a process ended. If its job's epilog ran after it was last seen, it
// ended then. Otherwise the middle is right on average.
func (p *Process) likelyEnd(lastSeenAt, goneAt time.Duration, notes []observed.JobNote) time.Duration {
	for i := range notes {
		note := &notes[i]
		isOwnJob := p.Kind == model.KindSlurmJob && (note.Job == p.Workload || note.SLUID == p.Workload)
		if isOwnJob && note.End && note.At > lastSeenAt {
			return min(note.At, goneAt)
		}
	}
	return lastSeenAt + (goneAt-lastSeenAt)/2
}

// A presence is the time that one owner spent on one device. It counts once, however many
// processes the owner had there.
type presence struct {
	// ratio is the device's fraction of its GPU.
	ratio float64
	spans []model.Interval
	// counted are spans that earlier cycles have counted, and that a released backlog may overlap.
	counted []model.Interval
}

func (p *presence) add(span model.Interval, ratio float64) {
	p.ratio = max(p.ratio, ratio)
	repeatsLast := len(p.spans) > 0 && p.spans[len(p.spans)-1] == span
	if !span.Empty() && !repeatsLast {
		p.spans = append(p.spans, span)
	}
}

func (p *presence) markCounted(span model.Interval) {
	p.counted = append(p.counted, span)
}

// newTime returns the GPU time that has not been counted before.
func (p *presence) newTime() time.Duration {
	uncounted := unionLength(append(p.spans, p.counted...)) - unionLength(p.counted)
	return time.Duration(float64(uncounted) * p.ratio)
}

// unionLength sorts the spans, and returns the time that is in any of them.
func unionLength(spans []model.Interval) (total time.Duration) {
	slices.SortFunc(spans, func(a, b model.Interval) int { return cmp.Compare(a.From, b.From) })
	var end time.Duration
	for _, span := range spans {
		total += max(span.To-max(span.From, end), 0)
		end = max(end, span.To)
	}
	return total
}
