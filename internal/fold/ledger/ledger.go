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
	// MaxTracked is how many live processes are followed at all.
	MaxTracked = 32768
	// MaxEndedWorkloads is how many workloads are retained after their last process.
	MaxEndedWorkloads = 4096
	// MaxTenants is how many tenants have totals, OtherTenants among them.
	MaxTenants = 4096
)

// OtherTenants is the user that stands for every tenant beyond MaxTenants.
const OtherTenants = "(other)"

// A Ledger is saved between cycles. Times are on the boot clock, and energy is in millijoules.
type Ledger struct {
	Meters    map[string]Meter `json:"meters,omitempty"`    // by UUID
	Processes []Process        `json:"processes,omitempty"` // in order of first sight
	Workloads []Workload       `json:"workloads,omitempty"`
	Tenants   []Tenant         `json:"tenants,omitempty"`
	// Untracked counts this cycle's processes beyond MaxTracked.
	Untracked int `json:"-"`
	// Charges and Rises are this cycle's. Both are empty without Options.Account.
	Charges []Charge `json:"-"`
	Rises   []Rise   `json:"-"`
}

// A Meter follows one GPU.
type Meter struct {
	// Counter is the baseline: the last good reading, taken at CounterAt, which is 0 without one.
	Counter      uint64        `json:"counter"`
	CounterAt    time.Duration `json:"counter_at"`
	Unattributed uint64        `json:"unattributed"`
	// Gaps is set if the ledger may lack a process that was there at the baseline or since.
	Gaps bool `json:"gaps,omitempty"`
	// ListedAt is when GPU time was last counted.
	ListedAt time.Duration `json:"listed_at"`
}

// A Process is one process on one GPU.
type Process struct {
	GPU string `json:"gpu"`
	// Index is the GPU's index at first sight: a series does not change under its process.
	Index int `json:"index"`
	PID   int `json:"pid"`
	observed.Identity
	// EndedAt is 0 while it lives.
	EndedAt time.Duration `json:"ended_at,omitempty"`

	Energy      uint64 `json:"energy,omitempty"`
	Apportioned uint64 `json:"apportioned,omitempty"` // the part of Energy that was not measured
	// Blind is set under MIG and MPS, where the driver cannot say who did the work.
	Blind bool `json:"blind,omitempty"`

	// AtBaseline is set if it has been listed ever since the meter's baseline, InInterval if at
	// any time from then on, and Timed if ever since GPU time was last counted.
	AtBaseline bool `json:"at_baseline,omitempty"`
	InInterval bool `json:"in_interval,omitempty"`
	Timed      bool `json:"timed,omitempty"`
	// Held is its last known memory in bytes, or -1. It divides idle energy and is never published.
	Held int64 `json:"held"`

	Now Usage `json:"-"`
}

// Usage is what the driver said of a process in this cycle. It is never saved.
type Usage struct {
	Listed bool
	backend.Process
	// SM and Bandwidth are the utilization of cores and memory, in percent.
	SM, Bandwidth backend.Reading
}

// Live reports whether the process has not ended.
func (p *Process) Live() bool { return p.EndedAt == 0 }

// Input is what one cycle saw.
type Input struct {
	Now     time.Duration
	Devices []backend.Device
	// Visible holds those of the PIDs that /proc shows.
	Visible map[int]observed.Identity
	// DateStepped is set if the date moved against the boot clock since the last cycle. The
	// driver dates its samples, so they may then be of another time.
	DateStepped bool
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
		Meters:    make(map[string]Meter, len(old.Meters)),
		Processes: slices.Clone(old.Processes),
		Workloads: slices.Clone(old.Workloads),
		Tenants:   slices.Clone(old.Tenants),
	}
	maps.Copy(l.Meters, old.Meters)
	l.track(in)
	if opt.Account {
		l.account(in, opt)
	}
	l.expire(in.Now, opt.Retention)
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

// Since returns, by UUID, the start of the interval that the next Fold will divide.
func (l *Ledger) Since() map[string]time.Duration {
	since := map[string]time.Duration{}
	for uuid, m := range l.Meters {
		if at := cmp.Or(m.CounterAt, m.ListedAt); at > 0 {
			since[uuid] = at
		}
	}
	return since
}

// Series returns the processes that get series of their own, live ones first, and how many do not.
func (l *Ledger) Series() (kept []*Process, dropped int) {
	for _, live := range []bool{true, false} {
		for i := range l.Processes {
			if p := &l.Processes[i]; p.Live() == live && len(kept) < MaxSeries {
				kept = append(kept, p)
			}
		}
	}
	return kept, len(l.Processes) - len(kept) + l.Untracked
}

// Metered reports whether a process can be credited with energy at all.
func (l *Ledger) Metered(p *Process) bool { return !p.Blind && l.Meters[p.GPU].CounterAt > 0 }
