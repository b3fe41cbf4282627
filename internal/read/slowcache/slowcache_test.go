package slowcache

import (
	"slices"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

func snapshot(maxClock backend.Reading) *backend.Snapshot {
	dev := backend.Device{Identity: backend.Identity{UUID: "GPU-a", Name: "H100", PCIBusID: "00000000:3B:00.0"}}
	dev.Readings[backend.SMClockMax] = maxClock
	dev.Readings[backend.Temperature] = backend.Value(50)
	return &backend.Snapshot{Driver: backend.Driver{Version: "590"}, Devices: []backend.Device{dev}}
}

func TestSlowReadingsAreDueEveryFiveMinutes(t *testing.T) {
	var cache Cache
	var readAt []time.Duration
	for now := 7 * time.Second; now < 11*time.Minute; now += 10 * time.Second {
		slow := cache.Reusable(now, 0)["GPU-a"]
		if slow.Readings[backend.Temperature].Status != backend.NotRead {
			t.Fatal("a gauge that moves was kept")
		}
		if due := !slow.Readings[backend.SMClockMax].OK(); due != (slow.Name == "") {
			t.Fatalf("at %v the name and the clock are not due together", now)
		} else if due {
			readAt = append(readAt, now)
		}
		cache = cache.Next(snapshot(backend.Value(1980)), now)
	}
	if want := []time.Duration{7 * time.Second, 307 * time.Second, 607 * time.Second}; !slices.Equal(readAt, want) {
		t.Errorf("read at %v, want %v", readAt, want)
	}
}

func TestWhatIsKept(t *testing.T) {
	good := Cache{}.Next(snapshot(backend.Value(1980)), time.Second)
	xidAt := func(address string) []observed.Xid {
		return []observed.Xid{{XidKind: observed.XidKind{Address: address}}}
	}
	for name, c := range map[string]struct {
		cache   Cache
		refresh time.Duration
		want    backend.Status
	}{
		"a value":             {good, 0, backend.OK},
		"unsupported":         {Cache{}.Next(snapshot(backend.Reading{Status: backend.Unsupported}), time.Second), 0, backend.Unsupported},
		"a failed read":       {Cache{}.Next(snapshot(backend.Reading{Status: backend.Failed}), time.Second), 0, backend.NotRead},
		"its Xid":             {good.WithoutXids(xidAt("00000000:3B:00.0")), 0, backend.NotRead},
		"another GPU's Xid":   {good.WithoutXids(xidAt("00000000:3C:00.0")), 0, backend.OK},
		"the driver was down": {good.Next(&backend.Snapshot{Fault: &backend.Fault{}}, time.Second), 0, backend.NotRead},
		"a check by hand":     {good, backend.SlowPeriod, backend.NotRead},
	} {
		if got := c.cache.Reusable(2*time.Second, c.refresh)["GPU-a"].Readings[backend.SMClockMax].Status; got != c.want {
			t.Errorf("%s: status %d, want %d", name, got, c.want)
		}
	}
}

func TestTheFlashIsReadOnceAnHourWhateverHappens(t *testing.T) {
	s := snapshot(backend.Value(1980))
	s.Devices[0].Readings[backend.InforomCorrupt].Status = backend.Failed
	xids := []observed.Xid{{XidKind: observed.XidKind{Address: "00000000:3B:00.0"}}}
	var cache Cache
	var readAt []time.Duration
	for now := time.Minute; now < 2*time.Hour; now += time.Minute {
		cache = cache.WithoutXids(xids)
		if cache.Reusable(now, backend.SlowPeriod)["GPU-a"].Readings[backend.InforomCorrupt].Status == backend.NotRead {
			readAt = append(readAt, now)
		}
		cache = cache.Next(s, now)
	}
	if want := []time.Duration{time.Minute, 61 * time.Minute}; !slices.Equal(readAt, want) {
		t.Errorf("read at %v, want %v", readAt, want)
	}
}
