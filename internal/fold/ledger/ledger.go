// Package ledger keeps the accounts: which processes are and were on each GPU, and the energy
// and time that they, their workloads and their tenants took. Fold is a pure function.
package ledger

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// Bounds of the ledger.
const (
	// MaxSeries is how many processes get series of their own.
	MaxSeries = 4096
	// MaxWorkloadSeries is how many workloads do.
	MaxWorkloadSeries = 4096
	// MaxTracked is how many live processes are followed at all.
	MaxTracked = 32768
	// MaxEndedWorkloads is how many workloads are retained after their last process.
	MaxEndedWorkloads = 4096
	// MaxTenants is how many tenants have totals, OtherTenants among them.
	MaxTenants = 4096
)

// OtherTenants is the user that stands for every tenant beyond MaxTenants.
const OtherTenants = "(other)"

// LongInterval is where two looks at a GPU stop saying anything about the time between them.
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
	// Charges and Rises are this cycle's. Both are empty without Options.Account.
	Charges []Charge `json:"-"`
	Rises   []Rise   `json:"-"`

	excludeShared bool
}

// Input is what one cycle saw.
type Input struct {
	Now     time.Duration
	Devices []backend.Device
	// Visible holds those of the PIDs that /proc shows.
	Visible map[int]observed.Identity
	// DateStepped is set if the date moved against the boot clock since the last cycle. The
	// driver dates its samples, so they may then be of another time.
	DateStepped bool
	// Suspended is how long the host was suspended since the last cycle.
	Suspended time.Duration
	// JobNotes are what Slurm's prologs and epilogs have said since the last cycle.
	JobNotes []observed.JobNote
}

// sampled reports whether the samples of a GPU say who worked on it.
func (in *Input) sampled(dev *backend.Device) bool {
	return dev.SampleStatus == backend.OK && !in.DateStepped
}

// Options are the operator's choices.
type Options struct {
	Retention time.Duration
	// Account divides energy and time. Without it only the processes are followed, and the
	// accounts wait for a cycle that has it.
	Account bool
	// ExcludeShared credits only what was measured.
	ExcludeShared bool
}

// Fold returns the ledger after a cycle, and leaves the old one as it is.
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
	l.track(&in)
	if opt.Account {
		l.account(&in)
		l.expireWorkloads(&in, opt.Retention)
	}
	l.expireProcesses(in.Now, opt.Retention)
	return l
}

// PIDs returns the PIDs to look up for Fold: those listed, and those that could not be.
func (l *Ledger) PIDs(devices []backend.Device) []int {
	var pids []int
	for i := range devices {
		for _, p := range devices[i].Processes {
			pids = append(pids, p.PID)
		}
	}
	complete := completeLists(devices)
	for i := range l.Processes {
		if p := &l.Processes[i]; p.Live() && !complete[p.GPU] {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

// Known returns the latest identity of each PID.
func (l *Ledger) Known() map[int]observed.Identity {
	known := make(map[int]observed.Identity, len(l.Processes))
	for i := range l.Processes {
		if p := &l.Processes[i]; p.Visible && (p.Live() || p.Start >= known[p.PID].Start) {
			known[p.PID] = p.Identity
		}
	}
	return known
}

// Since returns, by UUID, the time from which the next Fold wants samples.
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
	neverMeasured := p.Unsampled && l.excludeShared
	return l.Meters[p.GPU].CounterAt > 0 && !neverMeasured && !p.Waiting()
}
