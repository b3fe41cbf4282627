package traffic

import (
	"testing"
	"time"

	"gpu-textfile-collector/backend"
)

func TestRates(t *testing.T) {
	link := func(bytes float64) backend.Link {
		return backend.Link{Up: backend.Value(1), Transmitted: backend.Value(bytes), Received: backend.Value(3 * bytes)}
	}
	down := backend.Link{Up: backend.Value(0)}
	unread := link(0)
	unread.Received = backend.Reading{Status: backend.Failed}
	pending := backend.Reading{Status: backend.Pending}
	failed := unread.Received
	none := backend.Reading{Status: backend.Unsupported}

	var s State
	for _, step := range []struct {
		what       string
		seconds    float64
		links      []backend.Link
		all, first backend.Reading
	}{
		{"one reading is no rate", 10, []backend.Link{link(100), link(1000)}, pending, pending},
		{"two are", 20, []backend.Link{link(200), link(1400)}, backend.Value(200), backend.Value(40)},
		{"a moment later it stands", 20.1, []backend.Link{link(290), link(1400)}, backend.Value(200), backend.Value(40)},
		{"and those bytes count in the next", 30, []backend.Link{link(300), link(1400)}, backend.Value(40), backend.Value(40)},
		{"a link goes down", 40, []backend.Link{down, link(9000)}, pending, none},
		{"its return is no burst", 50, []backend.Link{link(300), link(9000)}, pending, pending},
		{"the driver was reloaded", 60, []backend.Link{link(1), link(1)}, pending, pending},
		{"a read fails", 70, []backend.Link{link(1), unread}, failed, backend.Value(0)},
		{"no links", 80, nil, none, none},
	} {
		dev := backend.Device{Links: step.links, LinkStatus: backend.OK, ReadAt: time.Duration(step.seconds * float64(time.Second))}
		s = Fold(s, []backend.Device{dev})
		if got := s[""]; got.All.Rate != step.all || got.First.Rate != step.first {
			t.Errorf("%s: got %v and %v, want %v and %v", step.what, got.All.Rate, got.First.Rate, step.all, step.first)
		}
	}
	s = Fold(s, []backend.Device{{Fault: &backend.Fault{}}})
	if len(s) != 0 {
		t.Errorf("a GPU that is down keeps its rates: %v", s)
	}
}
