// Package accounting joins the ledger's processes and energy with the allocations, into one row
// for each workload and device. The metrics, status, events and usage records all read these rows.
//
// Two things hold for the rows' entries. For each GPU, their energy adds up to the rise of its
// counter, and their billed time to no more than the time that has passed.
package accounting

import (
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/traffic"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/model"
)

// A Row is one workload on one device, in one cycle. The row of the kind none is the GPU itself.
type Row struct {
	model.Workload
	Device model.DeviceID

	// Allocation is set if the workload holds the device now.
	Allocation *allocation.Allocation
	// Processes are those that it has there, or had until a moment ago.
	Processes []*ledger.Process

	// Utilization is from 0 to 1, Memory in bytes, and Watts a mean over the last interval.
	Utilization, Memory, Watts backend.Reading
	// Joules is all the energy that it has used on the GPU. Of its rows there, only the first has it.
	Joules backend.Reading
	// StalledSeconds is the length of the workload's present stall, or 0.
	StalledSeconds backend.Reading

	// Entries are what the cycle adds to the workload's usage.
	Entries []Entry
	// Ended is set if it gave the device back in this cycle.
	Ended bool

	spans []*allocation.Span
	// charge is the sum of its charges, or nil.
	charge *ledger.Charge
	// payer takes its entries. That is the row itself, unless the workload holds the whole card
	// that the device is part of: it must not pay for the card and for its instances.
	payer *Row
}

// An Entry is some amounts, and the time over which they accrued.
type Entry struct {
	model.Interval
	model.Amounts
}

// Present reports whether the workload holds the device now, or has a process on it.
func (r *Row) Present() bool {
	return r.Allocation != nil || slices.ContainsFunc(r.Processes, (*ledger.Process).Live)
}

// add appends an entry with one column, and returns it for more.
func (r *Row) add(interval model.Interval, c model.Column, value float64) *Entry {
	entry := Entry{Interval: interval}
	entry.Set(c, value)
	r.payer.Entries = append(r.payer.Entries, entry)
	return &r.payer.Entries[len(r.payer.Entries)-1]
}

// State is saved between cycles.
type State struct {
	// RecentJobs tell whose a job's last charge is, which may come after its allocation has ended.
	RecentJobs []recentJob `json:"recent_jobs,omitzero"`
	// Unbilled holds, by UUID, the past time of each GPU that nobody has paid for.
	Unbilled map[string]timeline `json:"unbilled,omitzero"`
	Stalls   []stall             `json:"stalls,omitzero"`
}

// Input is what the earlier steps made of one cycle.
type Input struct {
	// Interval is the time since the last cycle, without a suspend. It is from 0 in the first.
	model.Interval
	Devices     []roster.Device
	Traffic     traffic.State
	Ledger      *ledger.Ledger
	Allocations *allocation.View
	Xids        []xid.Error
}

// observed reports whether this cycle's readings may stand for the time since the last.
func (in *Input) observed() bool {
	const longestPause = 15 * time.Minute
	return in.From > 0 && in.Length() <= longestPause
}

// Join returns the state and the rows after a cycle, and leaves the old state as it is.
func Join(old State, in *Input) (State, []*Row) {
	j := newJoin(old, in)
	j.addAllocations()
	j.addProcesses()
	j.addCharges()

	next := State{RecentJobs: j.recentJobs()}
	next.Stalls = j.followStalls(old.Stalls)
	for _, row := range j.rows {
		j.enterTime(row)
	}
	next.Unbilled = j.bill(old.Unbilled)
	j.enterUnattributedEnergy()
	j.enterXids()
	j.enterCapacity()
	return next, j.rows
}
