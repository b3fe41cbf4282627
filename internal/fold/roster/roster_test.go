package roster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
)

// snapshot has one GPU per letter. A "?" is one that cannot say who it is.
func snapshot(slots string) *backend.Snapshot {
	s := &backend.Snapshot{}
	for slot, name := range strings.Split(slots, "") {
		dev := backend.Device{Identity: backend.Identity{Index: slot, UUID: name, Minor: name}}
		if name == "?" {
			dev = backend.Device{Identity: backend.Identity{Index: slot}, Fault: backend.Faultf(backend.Lost, "lost")}
		}
		s.Devices = append(s.Devices, dev)
	}
	return s
}

func TestWhoASilentGPUIs(t *testing.T) {
	for history, want := range map[string]string{
		"abcd a??d":      "b1 lost, c2 lost",
		"abcd bc?":       "d2 lost, a0 missing",
		"abcd bcd ab?d":  "c2 lost",
		"abcd bcd ?bcd":  "a0 lost",
		"abcd abcd abcc": "d3 unknown",
		"ab ab?":         "2 lost",
	} {
		var known []GPU
		var s *backend.Snapshot
		for slots := range strings.FieldsSeq(history) {
			s = snapshot(slots)
			known = Reconcile(known, s)
		}
		var down []string
		for _, dev := range s.Devices {
			if !dev.Up() {
				down = append(down, fmt.Sprint(dev.UUID, dev.Index, " ", dev.Fault.Reason))
			}
		}
		if got := strings.Join(down, ", "); got != want {
			t.Errorf("%s: got %s, want %s", history, got, want)
		}
	}
}

func TestAveragePower(t *testing.T) {
	const fromSamples = 7
	for name, c := range map[string]struct {
		joulesAt [][2]int
		watts    float64
	}{
		"nearest to 10 s": {[][2]int{{0, 0}, {8, 9000}, {13, 9500}, {19, 11200}}, 200},
		"too recent":      {[][2]int{{0, 0}, {4, 400}}, fromSamples},
		"too old":         {[][2]int{{0, 0}, {21, 2100}}, fromSamples},
		"counter fell":    {[][2]int{{0, 0}, {5, 5000}, {10, 100}}, fromSamples},
		"counter stood":   {[][2]int{{0, 50}, {10, 50}}, fromSamples},
		"counter leapt":   {[][2]int{{0, 0}, {10, 1e6}}, fromSamples},
	} {
		var known []GPU
		var got backend.Reading
		for _, at := range c.joulesAt {
			s := snapshot("a")
			dev := &s.Devices[0]
			dev.ReadAt = time.Duration(at[0]) * time.Second
			dev.Readings.Set(backend.Energy, backend.Value(float64(1000*at[1])))
			dev.Readings.Set(backend.PersistenceMode, backend.Value(1))
			dev.Readings.Set(backend.PowerAverage, backend.Value(1000*fromSamples))
			known = AveragePower(Reconcile(known, s), s.Devices)
			got = dev.Readings[backend.PowerAverage]
		}
		if got != backend.Value(1000*c.watts) {
			t.Errorf("%s: got %v mW, want %v W", name, got, c.watts)
		}
	}
}
