package ledger

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// countTime gives each claim its span since the last complete list. A new process counts from
// its start.
func (g *gpu) countTime(m *Meter, in *Input) {
	if m.ListedAt > 0 {
		m.ListedAt += in.Suspended // nobody pays for that time
	}
	g.countedTo = m.ListedAt
	if g.ProcessStatus != backend.OK {
		return
	}
	from, now := min(cmp.Or(m.ListedAt, g.ReadAt), g.ReadAt), g.ReadAt
	for _, c := range g.claims {
		switch end := min(c.EndedAt, now); {
		case c.Now.Listed && c.InLastList:
			c.span = model.Interval{From: from, To: now}
		case c.Now.Listed && c.Visible && now-from <= LongInterval:
			c.span = model.Interval{From: max(c.started(), from), To: now}
		case c.Now.Listed || !c.InLastList || end-from > LongInterval:
			// It may have come or gone at any time.
		default:
			c.span = model.Interval{From: from, To: c.likelyEnd(from, end, in.JobNotes)}
		}
	}
	for _, c := range g.claims {
		c.InLastList = c.Now.Listed
	}
	m.ListedAt = now
}

// likelyEnd is when a process ended that was there at one time and gone at another: with its
// job if an epilog ran between them, else in the middle, which is right on average.
func (p *Process) likelyEnd(there, gone time.Duration, notes []observed.JobNote) time.Duration {
	for i := range notes {
		if n := &notes[i]; n.End && n.At > there && p.Kind == model.KindSlurmJob && (n.Job == p.Workload || n.SLUID == p.Workload) {
			return min(n.At, gone)
		}
	}
	return there + (gone-there)/2
}

// A stay is the time that one owner spent on one device. It counts once, however many
// processes the owner had there.
type stay struct {
	ratio float64
	spans []model.Interval
	// counted is what earlier cycles have booked, as far as a backlog may reach into it.
	counted []model.Interval
}

func (s *stay) add(span model.Interval, ratio float64) {
	s.ratio = max(s.ratio, ratio)
	if !span.Empty() && (len(s.spans) == 0 || s.spans[len(s.spans)-1] != span) {
		s.spans = append(s.spans, span)
	}
}

func (s *stay) time() time.Duration {
	fresh := covered(append(s.spans, s.counted...)) - covered(s.counted)
	return time.Duration(float64(fresh) * s.ratio)
}

// covered sorts the spans, and returns the time that is in any of them.
func covered(spans []model.Interval) (total time.Duration) {
	slices.SortFunc(spans, func(a, b model.Interval) int { return cmp.Compare(a.From, b.From) })
	var end time.Duration
	for _, s := range spans {
		total += max(s.To-max(s.From, end), 0)
		end = max(end, s.To)
	}
	return total
}
