package health

import (
	"time"

	"gpu-textfile-collector/backend"
)

// The rules on what holds a GPU's clocks down. Its power cap doing so is no problem.

// The bits of backend.ClockEvents.
const (
	idleEvent            = 0x01
	softwareThermalEvent = 0x20
	hardwareThermalEvent = 0x40
	powerBrakeEvent      = 0x80
)

const (
	// heatLasts is how long a thermal slowdown must go on to be a problem.
	heatLasts = time.Minute
	// heatPause is how long it must stay away to have ended: it comes and goes between readings.
	heatPause = 30 * time.Second
)

func (g *gpu) slowedBy(event uint64) bool {
	r := g.dev.Readings[backend.ClockEvents]
	return r.OK() && uint64(r.Value)&event != 0
}

func (g *gpu) followHeat(now time.Duration) {
	// Laptop GPUs raise the software's bit whenever they idle.
	hot := g.slowedBy(hardwareThermalEvent) || g.slowedBy(softwareThermalEvent) && !g.slowedBy(idleEvent)
	switch t := &g.trend; {
	case hot && t.HotSince == 0:
		t.HotSince, t.HotAt = now, now
	case hot:
		t.HotAt = now
	case now-t.HotAt >= heatPause:
		t.HotSince, t.HotAt = 0, 0
	}
}

func thermalSlowdown(_ *judge, g *gpu) finding {
	if g.trend.HotAt-g.trend.HotSince < heatLasts {
		return finding{unknown: g.unfollowed}
	}
	return found(Inspect, "heat has held its clocks down for over a minute", "check the fans, the airflow and the inlet temperature")
}

func powerBrake(_ *judge, g *gpu) finding {
	if g.slowedBy(powerBrakeEvent) {
		return found(Inspect, "the system's power brake holds its clocks down", "check the power supplies and their cables")
	}
	return g.otherwise(backend.ClockEvents)
}
