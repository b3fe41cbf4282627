// Package usage adds up what each workload took of each device, hour by hour.
package usage

import "time"

// Options are the operator's choices.
type Options struct {
	On        bool
	Retention time.Duration
}

// State is saved between cycles.
type State struct{}

// View is what one cycle found.
type View struct{}
