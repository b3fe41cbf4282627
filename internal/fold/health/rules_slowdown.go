package health

import (
	"fmt"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

const (
	// A slowdown is critical once it has held the SM clock under this share of its maximum for this long.
	severeClockRatio = 0.25
	severeAfter      = 5 * time.Minute
)

// A slowdown is one thing that holds a GPU's clocks down. The power cap doing so is normal.
type slowdown struct {
	name    string
	present func(model.ClockEvents) bool
	// minimum is how long it must last to be a problem. It may come and go between readings, so it
	// ends only after a pause.
	minimum, pause time.Duration
	cause, advice  string
}

func slowdownRules() (rules []rule) {
	for _, s := range []slowdown{{
		name: "power_brake", present: model.ClockEvents.PowerBrake,
		cause: "the system's power brake holds its clocks down", advice: "check the power supplies and their cables",
	}, {
		name: "thermal_slowdown", present: model.ClockEvents.Thermal, minimum: time.Minute, pause: 30 * time.Second,
		cause: "heat has held its clocks down for over a minute", advice: "check the fans, the airflow and the inlet temperature",
	}, {
		name: "hardware_slowdown", present: isUnexplainedSlowdown, minimum: time.Minute, pause: 30 * time.Second,
		cause: "the hardware has held its clocks down for over a minute", advice: "check the card's power cables, the power supplies and the cooling",
	}} {
		rules = append(rules, rule{
			name: s.name, severity: Warning, gpu: s.find,
			fields: []backend.Field{backend.ClockEvents}, alsoReads: []backend.Field{backend.SMClock, backend.SMClockMax},
		})
	}
	return rules
}

func isUnexplainedSlowdown(events model.ClockEvents) bool {
	return events.HardwareSlowdown() && !events.Thermal() && !events.PowerBrake()
}

func (s slowdown) find(j *judge, g *gpu) finding {
	if !g.reading(backend.ClockEvents).OK() {
		return finding{}
	}
	events := model.ClockEvents(g.reading(backend.ClockEvents).Value)
	key := s.name + "/" + g.key()
	length, ongoing := j.track(key, s.present(events), s.pause)

	clock := g.reading(backend.SMClock)
	maxClock := g.reading(backend.SMClockMax)
	clockIsLow := clock.OK() && clock.Value < maxClock.Value*severeClockRatio && !events.Idle()
	severeFor, severe := j.track(key+"/severe", ongoing && clockIsLow, s.pause)

	f := found(Inspect, s.cause, s.advice)
	switch {
	case !ongoing:
		return finding{unknown: s.pause > 0 && j.isFirstCycle()}
	case length < s.minimum:
		return finding{unknown: true}
	case severeFor >= severeAfter:
		return f.withSeverity(Critical).withDetail(fmt.Sprintf("%s, and the SM clock is %.0f of %.0f MHz", s.cause, clock.Value, maxClock.Value))
	default:
		f.unknown = severe || clock.Status.Broken() || maxClock.Status.Broken()
		return f
	}
}
