package usage

import (
	"iter"
	"time"

	"gpu-textfile-collector/internal/model"
)

// State holds the records that are not in their month's file yet.
type State struct {
	Stream string `json:"stream,omitempty"`
	// Opened is how many records the stream has.
	Opened  uint64         `json:"opened,omitempty"`
	Devices []model.Device `json:"devices,omitempty"`

	// Open records may still grow. Closed ones wait for the writer.
	Open   []Draft `json:"open,omitempty"`
	Closed []Draft `json:"closed,omitempty"`
	// Dropped counts the closed records that found no room, since the writer last succeeded.
	Dropped int `json:"dropped,omitempty"`

	// SyncedAt and PrunedAt are the writer's, on the boot clock: when it last synced the directory,
	// and last applied the retention.
	SyncedAt time.Duration `json:"synced_at,omitempty"`
	PrunedAt time.Duration `json:"pruned_at,omitempty"`
}

// A Draft is a record in the state.
type Draft struct {
	Number uint64 `json:"number"`
	model.Workload
	// Device is a position in the state's Devices.
	Device int `json:"device"`
	// Start and End are in milliseconds since 1970.
	Start   int64         `json:"start"`
	End     int64         `json:"end"`
	Amounts model.Amounts `json:"amounts"`
	// ChangedAt is on the boot clock.
	ChangedAt time.Duration `json:"changed_at"`
	// Ended is set if the workload has given the device back.
	Ended bool `json:"ended,omitempty"`
}

func (s *State) record(d *Draft, open bool) model.Record {
	r := model.Record{Stream: s.Stream, Number: d.Number, Open: open, Start: d.Start, End: d.End, Workload: d.Workload, Amounts: d.Amounts}
	if d.Device >= 0 && d.Device < len(s.Devices) {
		r.Device = s.Devices[d.Device]
	}
	r.Round() // so that the state gives the same bill as the files
	if !r.Known(model.BilledSeconds) {
		r.Set(model.BilledSeconds, 0) // or it would be billed as the records of earlier releases are
	}
	if r.Get(model.UnmeteredSeconds) > 0 && r.KWh() == 0 {
		r.Forget(model.EnergyJoules)
		r.Forget(model.ApportionedJoules)
		r.Forget(model.HeldJoules)
	}
	return r
}

// Finished returns the closed records.
func (s *State) Finished() []model.Record {
	finished := make([]model.Record, len(s.Closed))
	for i := range s.Closed {
		finished[i] = s.record(&s.Closed[i], false)
	}
	return finished
}

// Copies yields an interim copy of each record, open or closed, that has changed since a time
// on the boot clock.
func (s *State) Copies(since time.Duration) iter.Seq[model.Record] {
	return func(yield func(model.Record) bool) {
		for _, drafts := range [][]Draft{s.Closed, s.Open} {
			for i := range drafts {
				if drafts[i].ChangedAt >= since && !yield(s.record(&drafts[i], true)) {
					return
				}
			}
		}
	}
}
