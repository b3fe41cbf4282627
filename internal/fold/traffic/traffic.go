// Package traffic turns the NVLinks' byte counters into rates. Prometheus could do that, but
// dcgm-exporter's users get them ready-made.
package traffic

import (
	"time"

	"gpu-textfile-collector/backend"
)

// shortestSpan keeps two cycles that nearly coincide from giving a wild rate.
const shortestSpan = time.Second

// State holds the GPUs that were read in the last cycle, by UUID.
type State map[string]GPU

// A GPU has a meter for all its links together, and one for link 0.
type GPU struct {
	All   Meter `json:"all,omitzero"`
	First Meter `json:"first,omitzero"`
}

// A Meter is the payload of some links, both ways.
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
		if dev := &gpus[i]; dev.Up() && dev.LinkStatus != backend.NotRead {
			was := old[dev.UUID]
			s[dev.UUID] = GPU{All: was.All.next(dev, dev.Links), First: was.First.next(dev, dev.Links[:min(len(dev.Links), 1)])}
		}
	}
	return s
}

func (m Meter) next(dev *backend.Device, links []backend.Link) Meter {
	without := func(status backend.Status) Meter { return Meter{Rate: backend.Reading{Status: status}} }
	if dev.LinkStatus != backend.OK {
		return without(dev.LinkStatus)
	}
	now := Meter{At: dev.ReadAt, Rate: backend.Reading{Status: backend.Pending}}
	for _, link := range links {
		switch {
		case link.Up.Status.Broken() || link.Transmitted.Status.Broken() || link.Received.Status.Broken():
			return without(backend.Failed)
		case link.Transmitted.OK() && link.Received.OK():
			now.Links++
			now.Bytes += link.Transmitted.Value + link.Received.Value
		}
	}
	span := now.At - m.At
	switch {
	case now.Links == 0:
		return without(backend.Unsupported)
	case now.Links != m.Links || now.Bytes < m.Bytes || span < 0: // the sum is of other links, or started over
		return now
	case span < shortestSpan:
		return m
	}
	now.Rate = backend.Value((now.Bytes - m.Bytes) / span.Seconds())
	return now
}
