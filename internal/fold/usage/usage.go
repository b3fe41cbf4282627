// Package usage gathers the entries of each cycle's rows into hourly records. Fold is a pure function.
package usage

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/model"
)

// Bounds of the state.
const (
	// MaxQuiet is how many records stay open in case their workload comes back within the hour.
	MaxQuiet = 256
	// MaxClosed is how many records wait for a directory that cannot be written.
	MaxClosed = 50_000
)

// Input holds the results of the cycle's earlier steps.
type Input struct {
	// Now is on the boot clock, and Date is the same moment.
	Now          time.Duration
	Date         time.Time
	Host, BootID string
	Devices      []roster.Device
	Rows         []*accounting.Row
}

// Fold returns the state after a cycle. It does not change the old one.
func Fold(old State, in *Input) State {
	b := newBuilder(old, in)
	if b.Stream == "" {
		// The boot's id alone is not unique: a state can be lost within a boot, and its numbers start again.
		sum := fnv.New64a()
		fmt.Fprintln(sum, in.BootID, in.Host, in.Now, in.Date.UnixNano())
		b.Stream = fmt.Sprintf("%016x", sum.Sum64())
	}
	for _, row := range in.Rows {
		for _, entry := range row.Entries {
			draft := b.add(row.Workload, b.device(row.Device), entry)
			// A last charge that comes after the end does not undo it.
			draft.Ended = row.Ended || (draft.Ended && !row.Present())
		}
	}
	b.closeFinished()
	return b.State
}

// closeFinished moves to Closed the records that did not change in this cycle, and will not change again.
func (b *builder) closeFinished() {
	var quiet []int
	finished := make([]bool, len(b.Open))
	thisHour := floor(b.date(b.in.Now), hour)
	for i := range b.Open {
		d := &b.Open[i]
		hourIsOver := floor(d.Start, hour) != thisHour
		released := d.Ended && b.in.Now-d.ChangedAt >= accounting.LastChargeWait
		switch {
		case d.ChangedAt == b.in.Now:
			// It is in use.
		case hourIsOver || released:
			finished[i] = true
		default:
			quiet = append(quiet, i)
		}
	}
	if len(quiet) > MaxQuiet {
		slices.SortStableFunc(quiet, func(i, j int) int { return cmp.Compare(b.Open[j].ChangedAt, b.Open[i].ChangedAt) })
		for _, i := range quiet[MaxQuiet:] {
			finished[i] = true
		}
	}

	open := b.Open[:0] // the builder has its own copy, which is filtered in place
	var dropped []Draft
	for i, d := range b.Open {
		switch {
		case !finished[i]:
			open = append(open, d)
		case len(b.Closed) < MaxClosed:
			b.Closed = append(b.Closed, d)
		default:
			dropped = append(dropped, d)
		}
	}
	b.Open = open
	b.noteDropped(dropped)
}

// noteDropped counts lost records in one that is still open, so that a bill can say what it lacks.
func (b *builder) noteDropped(dropped []Draft) {
	if len(dropped) == 0 {
		return
	}
	b.Dropped += len(dropped)
	b.index()
	for _, d := range dropped {
		entry := accounting.Entry{Interval: model.Interval{From: b.in.Now - time.Millisecond, To: b.in.Now}}
		entry.Set(model.DroppedRecords, 1+d.Amounts.Get(model.DroppedRecords))
		b.add(model.Workload{Kind: model.KindNone}, d.Device, entry)
	}
}
