// Package traffic derives figures for a whole GPU from its NVLinks' counters: the rates that
// dcgm-exporter publishes, and sums that never fall.
package traffic

import (
	"time"

	"gpu-textfile-collector/backend"
)

// shortestSpan is the shortest time over which a rate is accurate.
const shortestSpan = time.Second

// State holds the GPUs that were read in the last cycle, by UUID.
type State map[string]GPU

// A GPU has a meter for all its links together, and one for link 0.
type GPU struct {
	All   Meter `json:"all,omitzero"`
	First Meter `json:"first,omitzero"`
}

// A Meter follows the bytes that some links have sent and received.
type Meter struct {
	At    time.Duration `json:"at_ns,omitzero"`
	Links int           `json:"links,omitzero"`
	Bytes float64       `json:"bytes,omitzero"`
	// Rate is in bytes per second. It is pending until there are two readings of the same links.
	Rate backend.Reading `json:"rate,omitzero"`
}

// Fold returns the meters after a reading of the GPUs.
func Fold(old State, gpus []backend.Device) State {
	s := make(State, len(gpus))
	for i := range gpus {
		dev := &gpus[i]
		if !dev.Up() || dev.LinkStatus == backend.NotRead {
			continue
		}
		previous := old[dev.UUID]
		firstLink := dev.Links[:min(len(dev.Links), 1)]
		s[dev.UUID] = GPU{
			All:   previous.All.next(dev, dev.Links),
			First: previous.First.next(dev, firstLink),
		}
	}
	return s
}

// next returns the meter after a new reading of its links.
func (m Meter) next(dev *backend.Device, links []backend.Link) Meter {
	if dev.LinkStatus != backend.OK {
		return withoutRate(dev.LinkStatus)
	}
	now := Meter{At: dev.ReadAt, Rate: backend.Reading{Status: backend.Pending}}
	for _, link := range links {
		if link.Up.Status.Broken() || link.Transmitted.Status.Broken() || link.Received.Status.Broken() {
			return withoutRate(backend.Failed)
		}
		if link.Transmitted.OK() && link.Received.OK() {
			now.Links++
			now.Bytes += link.Transmitted.Value + link.Received.Value
		}
	}
	span := now.At - m.At
	wasReset := now.Bytes < m.Bytes || span < 0
	switch {
	case now.Links == 0:
		return withoutRate(backend.Unsupported)
	case now.Links != m.Links || wasReset:
		return now
	case span < shortestSpan:
		return m
	}
	now.Rate = backend.Value((now.Bytes - m.Bytes) / span.Seconds())
	return now
}

func withoutRate(reason backend.Status) Meter {
	return Meter{Rate: backend.Reading{Status: reason}}
}
