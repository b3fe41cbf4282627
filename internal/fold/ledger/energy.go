package ledger

import (
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// longInterval is where the driver's 10 s of samples stop saying anything about the whole.
const longInterval = 2 * time.Minute

// An interval is the time between two good readings of one GPU's energy counter.
type interval struct {
	dev    *backend.Device
	length time.Duration
	rise   uint64
	// present holds every process that was listed at its start, at its end or between.
	present           []*Process
	gaps, dateStepped bool
}

// settle divides the rise of a GPU's counter and moves the baseline. It calls credit for
// each process that gets a share.
func (m *Meter) settle(dev *backend.Device, processes []*Process, excludeShared, dateStepped bool, credit func(p *Process, share uint64, measured bool)) (rise Rise, ok bool) {
	reading := dev.Readings[backend.Energy]
	if !reading.OK() {
		return rise, false
	}
	counter := uint64(reading.Value)
	iv := interval{dev: dev, length: dev.ReadAt - m.CounterAt, rise: counter - m.Counter, gaps: m.Gaps, dateStepped: dateStepped}
	for _, p := range processes {
		if p.InInterval {
			iv.present = append(iv.present, p)
		}
	}

	possible := backend.MaxWatts * 1000 * (iv.length + time.Second).Seconds()
	if m.CounterAt > 0 && iv.length >= 0 && counter >= m.Counter && float64(iv.rise) <= possible {
		shares, measured := iv.divide()
		left := iv.rise
		for i, share := range shares {
			p := iv.present[i]
			if p.Blind || (excludeShared && !measured) {
				continue
			}
			share = min(share, left)
			left -= share
			p.Energy += share
			if !measured {
				p.Apportioned += share
			}
			credit(p, share, measured)
		}
		m.Unattributed += left
		rise, ok = Rise{GPU: dev.UUID, From: m.CounterAt, To: dev.ReadAt, Energy: iv.rise, Unattributed: left}, true
	}

	m.Counter, m.CounterAt, m.Gaps = counter, dev.ReadAt, dev.ProcessStatus != backend.OK
	for _, p := range processes {
		p.AtBaseline, p.InInterval = p.Now.Listed, p.Now.Listed
	}
	return rise, ok
}

// divide returns each present process's share of the rise, or none if nobody can be named.
func (iv *interval) divide() (shares []uint64, measured bool) {
	switch {
	case iv.dev.ProcessStatus != backend.OK || iv.dev.MIG():
		return nil, false
	case iv.alone():
		return []uint64{iv.rise}, iv.length <= longInterval
	case iv.length > longInterval || iv.dateStepped || iv.dev.SampleStatus != backend.OK:
		return nil, false
	}
	weights, total := iv.byUtilization()
	if total == 0 {
		weights, total = iv.byMemory()
	}
	if total == 0 {
		return nil, false
	}
	shares = make([]uint64, len(weights))
	for i, weight := range weights {
		shares[i] = uint64(min(float64(iv.rise)*weight/total, iv.ceiling(iv.present[i])))
	}
	return shares, false
}

// alone reports whether one process had the GPU to itself from start to end.
func (iv *interval) alone() bool {
	if iv.gaps || len(iv.present) != 1 {
		return false
	}
	p := iv.present[0]
	return p.AtBaseline && p.Now.Listed && !slices.ContainsFunc(iv.dev.Samples, func(s backend.Sample) bool { return s.PID != p.PID })
}

// byUtilization weighs by SM samples. Those of a PID that was never listed, or that two
// processes had in turn, count in the total and go to nobody.
func (iv *interval) byUtilization() (weights []float64, total float64) {
	const ambiguous = -1
	position := make(map[int]int, len(iv.present))
	for i, p := range iv.present {
		if _, taken := position[p.PID]; taken {
			i = ambiguous
		}
		position[p.PID] = i
	}
	weights = make([]float64, len(iv.present))
	for _, s := range iv.dev.Samples {
		total += s.SM
		if i, ok := position[s.PID]; ok && i != ambiguous {
			weights[i] = s.SM
		}
	}
	return weights, total
}

// byMemory weighs by the memory held. One unknown figure would inflate all the others.
func (iv *interval) byMemory() (weights []float64, total float64) {
	for _, p := range iv.present {
		if p.Held < 0 {
			return nil, 0
		}
		weights = append(weights, float64(p.Held))
		total += float64(p.Held)
	}
	return weights, total
}

// ceiling is the most that a process can have drawn, if it began in the interval.
func (iv *interval) ceiling(p *Process) (millijoules float64) {
	age := p.age(iv.dev.ReadAt)
	if p.AtBaseline || !p.Visible || age >= iv.length {
		return float64(iv.rise)
	}
	milliwatts := float64(backend.MaxWatts * 1000)
	if limit := iv.dev.Readings[backend.PowerLimit]; limit.OK() {
		milliwatts = limit.Value
	}
	return milliwatts * age.Seconds()
}

// age is 0 for a process whose start is unknown.
func (p *Process) age(now time.Duration) time.Duration {
	if !p.Visible {
		return 0
	}
	return max(now-time.Duration(p.Start)*observed.Tick, 0)
}
