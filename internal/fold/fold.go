// Package fold is the second step of a cycle: it joins an observation to what was known before.
// It and the packages below it are pure: they touch no file, clock or logger.
package fold

import (
	"cmp"
	"slices"
	"time"

	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/pods"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/fold/traffic"
	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// dateStep is more than NTP slews the date between two cycles.
const dateStep = time.Second

// State is what one cycle leaves to the next. It is valid for one boot.
type State struct {
	// Uptime and Date are those of the last observation.
	Uptime time.Duration `json:"uptime,omitzero"`
	Date   time.Time     `json:"date,omitzero"`
	// Suspended is the part of Uptime for which the host was suspended.
	Suspended time.Duration `json:"suspended,omitzero"`
	// BootTime is in seconds since 1970, as first seen: the kernel's own moves when the date is set.
	BootTime int64 `json:"boot_time,omitzero"`
	// DriverTook is how long the driver last took to start, or 0 if it or a GPU was down.
	DriverTook time.Duration `json:"driver_took,omitzero"`

	GPUs        []roster.GPU     `json:"gpus,omitempty"`
	Traffic     traffic.State    `json:"traffic,omitempty"`
	LinkSums    traffic.Sums     `json:"link_sums,omitempty"`
	Ledger      ledger.Ledger    `json:"ledger"`
	Shares      shares.Table     `json:"shares"`
	Pods        pods.State       `json:"pods,omitzero"`
	Xid         xid.Log          `json:"xid"`
	Allocations allocation.State `json:"allocations,omitzero"`
	Accounting  accounting.State `json:"accounting,omitzero"`
	Health      health.State     `json:"health,omitzero"`
	Usage       usage.State      `json:"usage,omitzero"`
}

// Options are the operator's choices.
type Options struct {
	Ledger ledger.Options
	Shares shares.Options
	Health health.Options
	// Usage keeps usage records.
	Usage bool
	// LinkSums adds up the counters of each GPU's NVLinks.
	LinkSums bool
}

// Fold returns the state after an observation, and the view of it. It changes neither the old
// state nor the observation, and leaves alone the parts whose sources were not consulted.
func Fold(old State, o *observed.Observation, opt Options) (State, *View) {
	s := old
	v := &View{Observed: o, Snapshot: o.Snapshot, Failures: slices.Clone(o.Failures)}
	v.DateStepped = old.Uptime > 0 && (o.Date.Sub(old.Date)-(o.Uptime-old.Uptime)).Abs() > dateStep
	s.Uptime = o.Uptime
	s.Suspended = o.Suspended
	s.Date = o.Date
	s.BootTime = cmp.Or(old.BootTime, o.BootTime)
	v.BootTime = s.BootTime
	var suspended time.Duration // since the last cycle
	if old.Uptime > 0 {
		suspended = max(o.Suspended-old.Suspended, 0)
	}

	s.foldGPUs(v, opt)
	s.foldKubelet(v, opt)
	s.foldKernelLog(v)
	s.foldLedger(v, opt, suspended)
	s.foldAllocations(v, suspended)
	s.foldRows(v, min(old.Uptime+suspended, o.Uptime))
	s.foldHealth(v, &old, opt)
	s.foldUsage(v, opt)
	return s, v
}

func (s *State) foldGPUs(v *View, opt Options) {
	v.Snapshot.Devices = slices.Clone(v.Snapshot.Devices)
	s.GPUs = roster.Reconcile(s.GPUs, &v.Snapshot)
	s.GPUs = roster.AveragePower(s.GPUs, v.Snapshot.Devices)
	s.DriverTook = v.Snapshot.Startup
	if v.Snapshot.Degraded() {
		s.DriverTook = 0
	}
	v.Devices = roster.Devices(v.Snapshot.Devices)
	s.Traffic = traffic.Fold(s.Traffic, v.Snapshot.Devices)
	v.Traffic = s.Traffic
	if opt.LinkSums {
		s.LinkSums = traffic.FoldSums(s.LinkSums, v.Snapshot.Devices)
		v.LinkSums = s.LinkSums
	}
}
