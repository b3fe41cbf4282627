// Package health judges whether each GPU is fit for work.
package health

// State is saved between cycles.
type State struct{}

// Options are the operator's choices.
type Options struct{ ExpectedGPUs int }

// A Verdict is one cycle's judgement.
type Verdict struct{}
