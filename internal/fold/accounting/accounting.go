// Package accounting joins the ledger's processes and energy with the allocations, into one row
// for each workload and device. The metrics, status, events and usage records all read these rows.
//
// The rows' entries keep two invariants for each GPU. Their energy adds up to the rise of its
// counter. Their billed time adds up to no more than the time that has passed.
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

// A Row is one workload on one device, in one cycle. A row of kind none stands for the GPU itself.
type Row struct {
	model.Workload
	Device model.DeviceID

	// Allocation is set if the workload holds the device now.
	Allocation *allocation.Allocation
	// Processes are the workload's processes on the device, including those that have just ended.
	Processes []*ledger.Process

	// Utilization is from 0 to 1, Memory in bytes, and Watts a mean over the last interval.
	Utilization, Memory, Watts backend.Reading
	// Joules is all the energy that it has used on the GPU. Only its first row on that GPU has it.
	Joules backend.Reading
	// StalledSeconds is the length of the workload's present stall, or 0.
	StalledSeconds backend.Reading

	// Entries are what the cycle adds to the workload's usage.
	Entries []Entry
	// Ended is set if its allocation ended in this cycle.
	Ended bool

	spans []*allocation.Span
	// charge is the sum of its charges, or nil.
	charge *ledger.Charge
	// payer is the row that gets this row's entries: normally the row itself. If the workload holds
	// the whole card of a MIG instance, it is the card's row, so that it does not pay for both.
	payer *Row
}

// An Entry is a set of amounts, and the time over which they accrued.
type Entry struct {
	model.Interval
	model.Amounts
}

// Present reports whether the workload holds the device now, or has a process on it.
func (r *Row) Present() bool {
	return r.Allocation != nil || slices.ContainsFunc(r.Processes, (*ledger.Process).Live)
}

// add appends an entry with one column, and returns it so that the caller can set more.
func (r *Row) add(interval model.Interval, c model.Column, value float64) *Entry {
	entry := Entry{Interval: interval}
	entry.Set(c, value)
	r.payer.Entries = append(r.payer.Entries, entry)
	return &r.payer.Entries[len(r.payer.Entries)-1]
}

// State is saved between cycles.
type State struct {
	// RecentJobs identify the job for its last charge, which may come after its allocation has ended.
	RecentJobs []recentJob `json:"recent_jobs,omitzero"`
	// Unbilled holds, by UUID, the past time of each GPU that nobody has paid for.
	Unbilled map[string]timeline `json:"unbilled,omitzero"`
	Stalls   []stall             `json:"stalls,omitzero"`
}

// Input holds the results of the cycle's earlier steps.
type Input struct {
	// Interval is the time since the last cycle, without any suspend. In the first cycle it starts at 0.
	model.Interval
	Devices     []roster.Device
	Traffic     traffic.State
	Ledger      *ledger.Ledger
	Allocations *allocation.View
	Xids        []xid.Error
}

// coversInterval reports whether the last cycle was recent enough for this cycle's readings to
// apply to the time in between.
func (in *Input) coversInterval() bool {
	const longestPause = 15 * time.Minute
	return in.From > 0 && in.Length() <= longestPause
}

// Join returns the state and the rows after a cycle. It does not change the old state.
func Join(old State, in *Input) (State, []*Row) {
	j := newJoin(old, in)
	j.addAllocations()
	j.addProcesses()
	j.addCharges()

	next := State{RecentJobs: j.recentJobs()}
	next.Stalls = j.trackStalls(old.Stalls)
	for _, row := range j.rows {
		j.addTimeEntries(row)
	}
	next.Unbilled = j.bill(old.Unbilled)
	j.addUnattributedEnergy()
	j.addXidEntries()
	j.addCapacityEntries()
	return next, j.rows
}
