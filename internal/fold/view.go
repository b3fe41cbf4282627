package fold

import (
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/pods"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/fold/traffic"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// A View is the host as one cycle understands it. Every output is a function of it.
type View struct {
	Observed *observed.Observation
	// Failures are the observation's, and those of the later steps.
	Failures observed.Failures
	// DateStepped is set if the date was set since the last cycle.
	DateStepped bool
	// BootTime is in seconds since 1970, or 0 if unknown.
	BootTime int64

	// Snapshot has every GPU that was seen since boot, each under its own name.
	Snapshot backend.Snapshot
	Devices  []roster.Device
	Traffic  traffic.State
	LinkSums traffic.Sums

	Ledger ledger.Ledger
	Shares shares.Table
	// DefaultShares is the number of shares of a GPU where kubelet does not say.
	DefaultShares int
	Pods          pods.View
	Xid           xid.Log
	Allocations   allocation.View
	// Rows joins the ledger and the allocations: one for each workload and device.
	Rows   []*accounting.Row
	Health health.Verdict
}

// Failed reports whether any of the sources failed.
func (v *View) Failed(sources ...observed.Source) bool {
	driverFailed := v.Snapshot.Fault != nil && slices.Contains(sources, observed.FromDriver)
	return driverFailed || v.Failures.Of(sources...)
}

// DriverMayStayOpen reports whether an open driver is in nobody's way. It would block a reset,
// but so does a process. A GPU that is down or needs a reset is never kept waiting, even if
// its problem is ignored.
func (v *View) DriverMayStayOpen() bool {
	busy := slices.ContainsFunc(v.Snapshot.Devices, func(dev backend.Device) bool { return len(dev.Processes) > 0 })
	needsReset := slices.ContainsFunc(slices.Concat(v.Health.Problems, v.Health.Ignored), func(p health.Problem) bool {
		return p.Action == health.Reset || p.Action == health.Reboot
	})
	return busy && !needsReset && !v.Snapshot.Degraded()
}

// Up yields the GPUs that are not down.
func (v *View) Up(yield func(*backend.Device) bool) {
	for i := range v.Snapshot.Devices {
		if dev := &v.Snapshot.Devices[i]; dev.Up() && !yield(dev) {
			return
		}
	}
}

// GPUsByUUID returns all GPUs, up or down.
func (v *View) GPUsByUUID() map[string]*backend.Device {
	byUUID := make(map[string]*backend.Device, len(v.Snapshot.Devices))
	for i := range v.Snapshot.Devices {
		byUUID[v.Snapshot.Devices[i].UUID] = &v.Snapshot.Devices[i]
	}
	return byUUID
}
