package health_test

import (
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
)

// failsToRead spoils every source and reading but the GPUs' names.
func failsToRead(h *host) {
	for _, source := range health.Sources() {
		h.Failures = append(h.Failures, observed.Failure{Source: source})
	}
	for i := range h.Snapshot.Devices {
		dev := &h.Snapshot.Devices[i]
		for field := range dev.Readings {
			dev.Readings[field] = backend.Reading{Status: backend.Failed}
		}
		dev.Links = nil
		dev.LinkStatus = backend.Failed
	}
	for i := range h.RDMA {
		h.RDMA[i].Ports = nil
		h.RDMA[i].Unreadable = true
	}
}

// starts returns what alerts show of the problems, other than that the driver is down.
func (h *host) starts() (starts []health.Start) {
	for _, p := range h.view.Health.Problems {
		if p.Name != health.DriverDown {
			starts = append(starts, p.Start)
		}
	}
	return starts
}

func TestNoProblemEndsOrStartsWhileNothingCanBeRead(t *testing.T) {
	for name, c := range faults {
		for how, spoil := range map[string]func(*host){"reads fail": failsToRead, "driver down": (*host).stopDriver} {
			t.Run(name+"/"+how, func(t *testing.T) {
				h := newHost(t)
				h.expect()
				c.fault(h)
				h.cycles(1)
				before := h.starts()
				h.events()
				spoil(h)
				h.minutes(10)
				h.same(before, h.starts())
				if events := h.events(); slices.ContainsFunc(events, func(e string) bool { return strings.HasPrefix(e, "end") }) {
					t.Errorf("events: %q", events)
				}
			})
		}
	}
}

func TestAHealthyHostThatCannotBeReadIsUnknown(t *testing.T) {
	h := newHost(t)
	h.options = health.Options{ExpectedGPUs: 2, ExpectedNVLinks: 2, ExpectedRDMAPorts: 1}
	hasPort(h)
	h.same(0, len(h.view.Health.Unseen)+len(h.view.Health.Undecided))
	failsToRead(h)
	h.minutes(60)
	h.expect()
	h.same(true, h.view.Health.GPUs[1].Unknown)
	h.same([]string{"the state of some RDMA ports cannot be read", "the state of port 1 of adapter mlx5_0 (00000000:4B:00.0) cannot be read"}, h.view.Health.Undecided)
}

func TestAnyProblemCanBeIgnored(t *testing.T) {
	for name, c := range faults {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.expect()
			c.fault(h)
			h.cycles(1)
			for _, p := range h.view.Health.Problems {
				ignores(p.Name)(h)
			}
			h.expect()
			h.same(0, len(h.state.Health.Memory.Open))
		})
	}
}
