package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A Meter follows one GPU's energy counter.
type Meter struct {
	// Counter is the baseline: the last good reading. It was taken at CounterAt, which is 0 if
	// there is none yet.
	Counter   uint64        `json:"counter"`
	CounterAt time.Duration `json:"counter_at"`
	// Suspect is a later reading that was too low or too high. Only the next readings can tell
	// whether it was wrong or the counter was reset.
	Suspect   uint64        `json:"odd,omitempty"`
	SuspectAt time.Duration `json:"odd_at,omitempty"`

	Unattributed uint64 `json:"unattributed"`
	// MayLackProcesses is set if a process that the ledger does not know may have run since the baseline.
	MayLackProcesses bool `json:"gaps,omitempty"`
	// ListedAt is when GPU time was last counted, and SampledAt when the GPU was last read.
	ListedAt  time.Duration `json:"listed_at"`
	SampledAt time.Duration `json:"sampled_at,omitempty"`
}

// advance takes a reading of the counter, and reports whether it becomes the new baseline. It
// returns the rise up to it, which is empty for the very first reading. If the reading could
// follow from both the baseline and a suspect reading, the smaller rise is used, so that no
// energy is made up.
func (m *Meter) advance(dev *backend.Device) (rise Rise, accepted bool) {
	reading := dev.Readings[backend.Energy]
	if !reading.OK() {
		return Rise{}, false
	}
	counter := uint64(reading.Value)
	if m.CounterAt == 0 {
		m.setBaseline(counter, dev.ReadAt)
		return Rise{}, true
	}

	rise, accepted = riseSince(m.Counter, m.CounterAt, dev)
	afterReset, resetPossible := riseSince(m.Suspect, m.SuspectAt, dev)
	if resetPossible && (!accepted || afterReset.Energy < rise.Energy) {
		rise = afterReset
		// A wrong value may repeat, so only an increase confirms the reset.
		accepted = afterReset.Energy > 0
	}
	if !accepted {
		m.Suspect = counter
		m.SuspectAt = dev.ReadAt
		return Rise{}, false
	}
	m.setBaseline(counter, dev.ReadAt)
	return rise, true
}

func (m *Meter) setBaseline(counter uint64, at time.Duration) {
	m.Counter = counter
	m.CounterAt = at
	m.Suspect = 0
	m.SuspectAt = 0
}

// riseSince returns the rise from an earlier reading to the GPU's present one, and whether a GPU
// can have drawn that much.
func riseSince(earlier uint64, earlierAt time.Duration, dev *backend.Device) (rise Rise, plausible bool) {
	counter := uint64(dev.Readings[backend.Energy].Value)
	if earlierAt <= 0 || earlierAt > dev.ReadAt || counter < earlier {
		return Rise{}, false
	}
	rise = Rise{GPU: dev.UUID, Interval: model.Interval{From: earlierAt, To: dev.ReadAt}, Energy: counter - earlier}
	maxMillijoules := backend.MaxWatts * 1000 * (rise.Length() + time.Second).Seconds()
	return rise, float64(rise.Energy) <= maxMillijoules
}

// countEnergy divides the rise of a GPU's counter among the claims, and moves the baseline.
func (l *Ledger) countEnergy(m *Meter, g *gpu) {
	listFailed := g.ProcessStatus != backend.OK
	rise, accepted := m.advance(g.Device)
	if !accepted {
		if g.hasUnknownPIDs || listFailed {
			m.MayLackProcesses = true
		}
		return
	}
	if rise.GPU != "" {
		g.interval = rise.Length()
		rise.Unattributed = g.divide(rise.Energy, m.MayLackProcesses, l.excludeShared)
		m.Unattributed += rise.Unattributed
		l.Rises = append(l.Rises, rise)
	}
	m.MayLackProcesses = listFailed
	for _, c := range g.claims {
		c.AtBaseline = c.Now.Listed
		c.InInterval = c.Now.Listed
	}
}

func (l *Ledger) markSampled(dev *backend.Device) {
	if wasRead(dev) {
		meter := l.Meters[dev.UUID]
		meter.SampledAt = dev.ReadAt
		l.Meters[dev.UUID] = meter
	}
}

// countUntracked counts a process for which there is no room.
func (l *Ledger) countUntracked(uuid string) {
	l.Untracked++
	meter := l.Meters[uuid]
	meter.MayLackProcesses = true
	l.Meters[uuid] = meter
}
