package health

import (
	"maps"
	"slices"
	"time"

	"gpu-textfile-collector/internal/model"
)

// What the rules use to tell a passing condition from a lasting one. Each rule chooses its own keys.

const (
	// maxGap is the longest time between two readings over which a condition is taken to have lasted.
	maxGap = 6 * time.Minute
	// counterWindow is how long the rise of an error count is remembered.
	counterWindow = time.Hour
)

func (j *judge) dropStaleTrackers() {
	maps.DeleteFunc(j.Spans, func(_ string, s model.Interval) bool { return j.Uptime-s.To > maxGap })
	maps.DeleteFunc(j.Counters, func(_ string, c Counter) bool { return j.Uptime-c.At > counterWindow })
}

// isFirstCycle reports whether this run has no earlier reading to compare with.
func (j *judge) isFirstCycle() bool { return j.LastCycle == 0 }

// hasNoHistory reports whether nothing has judged the host lately, as when check runs without the service.
func (j *judge) hasNoHistory() bool {
	if j.isFirstCycle() {
		return !j.JudgedByOthers
	}
	return j.Uptime-j.LastCycle > maxGap
}

// track follows a condition, which ends once it has been absent for the pause. It returns how long
// the condition has been seen for, and whether it goes on.
func (j *judge) track(key string, present bool, pause time.Duration) (length time.Duration, ongoing bool) {
	span, ongoing := j.Spans[key]
	switch {
	case present && !ongoing:
		span = model.Interval{From: j.Uptime, To: j.Uptime}
	case present:
		span.To = j.Uptime
	case !ongoing || j.Uptime-span.To >= pause:
		delete(j.Spans, key)
		return 0, false
	}
	j.Spans[key] = span
	return span.Length(), true
}

// A grace is the time that hardware gets to come up.
type grace struct {
	// length is how long it must be down. With no history that is assumed, once the host has been up for afterBoot.
	length, afterBoot time.Duration
}

// outlasts follows a condition, and reports whether it has lasted beyond its grace.
func (j *judge) outlasts(key string, present bool, g grace) bool {
	if present && j.hasNoHistory() && j.Uptime >= g.afterBoot {
		j.Spans[key] = model.Interval{From: j.Uptime - g.length, To: j.Uptime}
	}
	length, ongoing := j.track(key, present, 0)
	return ongoing && length >= g.length
}

// A Counter is an error count with its recent rises.
type Counter struct {
	Value float64       `json:"value,omitzero"`
	At    time.Duration `json:"at"`
	Rises []Rise        `json:"rises,omitempty"`
}

// A Rise is what a counter gained in a minute, or between two readings that lie further apart.
type Rise struct {
	model.Interval
	Amount float64 `json:"amount"`
}

// follow returns a counter with a new reading. A count that falls was reset.
func (j *judge) follow(key string, value float64) Counter {
	c, known := j.Counters[key]
	c.Rises = slices.DeleteFunc(slices.Clone(c.Rises), func(r Rise) bool { return j.Uptime-r.To > counterWindow })
	if known && value > c.Value {
		last := len(c.Rises) - 1
		if last >= 0 && j.Uptime-c.Rises[last].From <= time.Minute {
			c.Rises[last].To = j.Uptime
			c.Rises[last].Amount += value - c.Value
		} else {
			c.Rises = append(c.Rises, Rise{model.Interval{From: c.At, To: j.Uptime}, value - c.Value})
		}
	}
	c.Value = value
	c.At = j.Uptime
	j.Counters[key] = c
	return c
}

// total returns the rise in the last hour.
func (c Counter) total() (sum float64) {
	for _, r := range c.Rises {
		sum += r.Amount
	}
	return sum
}

// minutesAbove counts the minutes of the last hour in which the counter rose by more than a limit.
func (c Counter) minutesAbove(limit float64) (minutes int) {
	for _, r := range c.Rises {
		if r.Amount/max(r.Length().Minutes(), 1) > limit {
			minutes++
		}
	}
	return minutes
}
