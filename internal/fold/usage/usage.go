// Package usage turns each cycle's charges and allocations into the records that a bill is made
// of. Fold is a pure function.
package usage

import "time"

// Options are the operator's choices.
type Options struct {
	On bool
	// Retention is how long the writer keeps records, or 0 for ever.
	Retention time.Duration
	// The prices are as they were typed. Only a report reads them, so a wrong one stops no cycle.
	PriceKWh, PriceGPUHour string
}
