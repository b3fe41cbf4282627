// Package ledger tracks the processes on each GPU, and counts the energy and GPU time of each
// process, workload and tenant. Fold is a pure function.
package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// Limits on the ledger's size.
const (
	// MaxSeries is the number of processes that get their own series.
	MaxSeries = 4096
	// MaxWorkloadSeries is the number of workloads that get their own series.
	MaxWorkloadSeries = 4096
	// MaxTracked is the number of live processes that are tracked at all.
	MaxTracked = 32768
	// MaxEndedWorkloads is the number of workloads that are kept after their last process.
	MaxEndedWorkloads = 4096
	// MaxTenants is the number of tenants that have totals, including OtherTenants.
	MaxTenants = 4096
)

// OtherTenants is the user name under which all tenants beyond MaxTenants are counted.
const OtherTenants = "(other)"

// LongInterval is the gap between two readings above which we cannot tell what ran in between.
const LongInterval = 2 * time.Minute

// A Ledger is saved between cycles. Times are on the boot clock, and energy is in millijoules.
type Ledger struct {
	Meters    map[string]Meter `json:"meters,omitempty"`    // by UUID
	Processes []Process        `json:"processes,omitempty"` // in order of first sight
	Workloads []WorkloadTotals `json:"workloads,omitempty"`
	Tenants   []TenantTotals   `json:"tenants,omitempty"`
	Evicted   []Eviction       `json:"evicted,omitempty"`

	// Untracked counts this cycle's processes beyond MaxTracked.
	Untracked int `json:"-"`
	// Charges and Rises cover only this cycle. Both are empty without Options.Account.
	Charges []Charge `json:"-"`
	Rises   []Rise   `json:"-"`

	excludeShared bool
}

// Input is what one cycle saw.
type Input struct {
	Now     time.Duration
	Devices []backend.Device
	// Visible has the identity of each PID that /proc shows.
	Visible map[int]observed.Identity
	// DateStepped is set if the wall clock jumped since the last cycle. The driver stamps its
	// samples with the wall clock, so they may then belong to another interval.
	DateStepped bool
	// Suspended is how long the host was suspended since the last cycle.
	Suspended time.Duration
	// JobNotes are what Slurm's prologs and epilogs have reported since the last cycle.
	JobNotes []observed.JobNote
}

// hasSamples reports whether a GPU's per-process utilization samples can be used.
func (in *Input) hasSamples(dev *backend.Device) bool {
	return dev.SampleStatus == backend.OK && !in.DateStepped
}

// Options are the operator's settings.
type Options struct {
	Retention time.Duration
	// Account turns on the counting of energy and time. Without it only the processes are
	// tracked, and the next cycle that has it catches up.
	Account bool
	// ExcludeShared credits only measured energy, and no shares.
	ExcludeShared bool
}

// Fold returns the ledger after a cycle. It does not change the old one.
func Fold(old Ledger, in Input, opt Options) Ledger {
	l := Ledger{
		Meters:        make(map[string]Meter, len(old.Meters)),
		Processes:     slices.Clone(old.Processes),
		Workloads:     slices.Clone(old.Workloads),
		Tenants:       slices.Clone(old.Tenants),
		Evicted:       slices.Clone(old.Evicted),
		excludeShared: opt.ExcludeShared,
	}
	maps.Copy(l.Meters, old.Meters)
	l.skipSuspendedTime(in.Suspended)
	l.track(&in)
	if opt.Account {
		l.account(&in)
		l.expireWorkloads(&in, opt.Retention)
	}
	l.expireProcesses(in.Now, opt.Retention)
	return l
}

// PIDs returns the PIDs whose identities Fold needs: those that the driver lists, and the live
// ones on GPUs whose process list could not be read.
func (l *Ledger) PIDs(devices []backend.Device) []int {
	var pids []int
	for i := range devices {
		for _, p := range devices[i].Processes {
			pids = append(pids, p.PID)
		}
	}
	complete := completeLists(devices)
	for i := range l.Processes {
		p := &l.Processes[i]
		if p.Live() && !complete[p.GPU] {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// Known returns the latest identity of each PID.
func (l *Ledger) Known() map[int]observed.Identity {
	known := make(map[int]observed.Identity, len(l.Processes))
	for i := range l.Processes {
		p := &l.Processes[i]
		isLatest := p.Live() || p.Start >= known[p.PID].Start
		if p.Visible && isLatest {
			known[p.PID] = p.Identity
		}
	}
	return known
}

// Since returns, by UUID, the time from which the next Fold needs samples.
func (l *Ledger) Since() map[string]time.Duration {
	since := make(map[string]time.Duration, len(l.Meters))
	for uuid, m := range l.Meters {
		if at := cmp.Or(m.SampledAt, m.ListedAt, m.CounterAt); at > 0 {
			since[uuid] = at
		}
	}
	return since
}

// Metered reports whether a process can be credited with energy now.
func (l *Ledger) Metered(p *Process) bool {
	hasCounter := l.Meters[p.GPU].CounterAt > 0
	neverMeasured := p.Unsampled && l.excludeShared
	return hasCounter && !neverMeasured && !p.Waiting()
}
