package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A Meter follows one GPU.
type Meter struct {
	// Counter is the baseline: the last good reading, taken at CounterAt, which is 0 without one.
	Counter   uint64        `json:"counter"`
	CounterAt time.Duration `json:"counter_at"`
	// Odd is a later reading that fell or leapt, taken at OddAt. Only the next ones can tell
	// whether it was false or the counter started over.
	Odd   uint64        `json:"odd,omitempty"`
	OddAt time.Duration `json:"odd_at,omitempty"`

	Unattributed uint64 `json:"unattributed"`
	// Gaps is set if the ledger may lack a process that was there at the baseline or since.
	Gaps bool `json:"gaps,omitempty"`
	// ListedAt is when GPU time was last counted, and SampledAt when the GPU was last read.
	ListedAt  time.Duration `json:"listed_at"`
	SampledAt time.Duration `json:"sampled_at,omitempty"`
}

// advance takes a reading of the counter. It reports whether that is the new baseline, and
// returns the rise up to it, which is empty for the first reading of all. Where the baseline
// and an odd reading could both have led to it, the lesser rise holds: no joule is made up.
func (m *Meter) advance(dev *backend.Device) (rise Rise, moved bool) {
	reading := dev.Readings[backend.Energy]
	if !reading.OK() {
		return Rise{}, false
	}
	counter := uint64(reading.Value)
	since := func(earlier uint64, at time.Duration) (Rise, bool) {
		most := backend.MaxWatts * 1000 * (dev.ReadAt - at + time.Second).Seconds()
		return Rise{GPU: dev.UUID, Interval: model.Interval{From: at, To: dev.ReadAt}, Energy: counter - earlier},
			at > 0 && at <= dev.ReadAt && counter >= earlier && float64(counter-earlier) <= most
	}
	rise, moved = since(m.Counter, m.CounterAt)
	if other, possible := since(m.Odd, m.OddAt); possible && (!moved || other.Energy < rise.Energy) {
		rise, moved = other, other.Energy > 0 // a false value may well repeat
	}
	switch {
	case m.CounterAt == 0:
		rise = Rise{}
	case !moved:
		m.Odd, m.OddAt = counter, dev.ReadAt
		return Rise{}, false
	}
	m.Counter, m.CounterAt, m.Odd, m.OddAt = counter, dev.ReadAt, 0, 0
	return rise, true
}

// settle divides the rise of a GPU's counter among the claims, and moves the baseline.
func (l *Ledger) settle(m *Meter, g *gpu) {
	rise, moved := m.advance(g.Device)
	if !moved {
		m.Gaps = m.Gaps || g.strangers || g.ProcessStatus != backend.OK
		return
	}
	if rise.GPU != "" {
		g.length = rise.To - rise.From
		rise.Unattributed = g.divide(rise.Energy, m.Gaps, l.excludeShared)
		m.Unattributed += rise.Unattributed
		l.Rises = append(l.Rises, rise)
	}
	m.Gaps = g.ProcessStatus != backend.OK
	for _, c := range g.claims {
		c.AtBaseline, c.InInterval = c.Now.Listed, c.Now.Listed
	}
}

func (l *Ledger) noteSamples(dev *backend.Device) {
	if dev.Up() && !dev.Asleep {
		m := l.Meters[dev.UUID]
		m.SampledAt = dev.ReadAt
		l.Meters[dev.UUID] = m
	}
}

func (l *Ledger) markGaps(uuid string) {
	m := l.Meters[uuid]
	m.Gaps = true
	l.Meters[uuid] = m
}
