package traffic

import (
	"maps"

	"gpu-textfile-collector/backend"
)

// Sums holds the summed NVLink counters of every GPU that was read since boot, by UUID.
type Sums map[string]LinkSums

// LinkSums has a Sum for each counter of a backend.Link.
type LinkSums struct {
	Transmitted  Sum `json:"transmitted,omitzero"`
	Received     Sum `json:"received,omitzero"`
	Replays      Sum `json:"replays,omitzero"`
	Recoveries   Sum `json:"recoveries,omitzero"`
	CRCErrors    Sum `json:"crc_errors,omitzero"`
	PacketErrors Sum `json:"packet_errors,omitzero"`
}

// A Sum adds up one counter over a GPU's links. A plain sum would fall when a link goes down, and
// Prometheus would take that for a reset and count all the rest again. So a Sum adds up each
// link's increases.
type Sum struct {
	Total float64 `json:"total,omitzero"`
	// Last has each link's last good reading.
	Last []float64 `json:"last,omitempty"`
	// Status says whether Total is up to date in this cycle.
	Status backend.Status `json:"-"`
}

// Reading returns the total, or why there is none in this cycle.
func (s Sum) Reading() backend.Reading { return backend.Reading{Status: s.Status, Value: s.Total} }

// FoldSums returns the sums after a reading of the GPUs. It does not change the old ones.
func FoldSums(old Sums, gpus []backend.Device) Sums {
	sums := make(Sums, len(gpus))
	maps.Copy(sums, old)
	for i := range gpus {
		dev := &gpus[i]
		if !dev.Up() {
			continue
		}
		previous := old[dev.UUID]
		sums[dev.UUID] = LinkSums{
			Transmitted:  previous.Transmitted.next(dev.Links, func(l *backend.Link) backend.Reading { return l.Transmitted }),
			Received:     previous.Received.next(dev.Links, func(l *backend.Link) backend.Reading { return l.Received }),
			Replays:      previous.Replays.next(dev.Links, func(l *backend.Link) backend.Reading { return l.Replays }),
			Recoveries:   previous.Recoveries.next(dev.Links, func(l *backend.Link) backend.Reading { return l.Recoveries }),
			CRCErrors:    previous.CRCErrors.next(dev.Links, func(l *backend.Link) backend.Reading { return l.CRCErrors }),
			PacketErrors: previous.PacketErrors.next(dev.Links, func(l *backend.Link) backend.Reading { return l.PacketErrors }),
		}
	}
	return sums
}

// next returns the sum after a new reading of the links. If the counter of any link could not be
// read, the sum has that status and waits for the next cycle.
func (s Sum) next(links []backend.Link, counter func(*backend.Link) backend.Reading) Sum {
	next := Sum{Total: s.Total, Last: make([]float64, max(len(links), len(s.Last))), Status: backend.Unsupported}
	copy(next.Last, s.Last)
	for i := range links {
		reading := counter(&links[i])
		if reading.Status.Broken() {
			s.Status = reading.Status
			return s
		}
		if !reading.OK() {
			continue
		}
		next.Total += increase(next.Last[i], reading.Value)
		next.Last[i] = reading.Value
		next.Status = backend.OK
	}
	if next.Status != backend.OK {
		s.Status = next.Status
		return s
	}
	return next
}

// increase takes a counter that fell to have started again from 0, as Prometheus does.
func increase(before, now float64) float64 {
	if now < before {
		return now
	}
	return now - before
}
