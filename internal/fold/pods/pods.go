// Package pods turns kubelet's device ids into each pod's grants.
package pods

// State is saved between cycles.
type State struct{}

// View is what one cycle found.
type View struct{}
