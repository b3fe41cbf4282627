// Package allocation knows who holds each device, and whether they work on it.
package allocation

// State is saved between cycles.
type State struct{}

// View is what one cycle found.
type View struct{}
