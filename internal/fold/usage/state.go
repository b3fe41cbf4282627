package usage

import (
	"iter"
	"time"
)

// State holds the records that are not in their month's file yet.
type State struct {
	Stream string `json:"stream,omitempty"`
	// Opened is how many records the stream has.
	Opened  uint64   `json:"opened,omitempty"`
	Devices []Device `json:"devices,omitempty"`

	// Open records may still grow. Closed ones wait for the writer.
	Open   []Draft `json:"open,omitempty"`
	Closed []Draft `json:"closed,omitempty"`
	// Dropped counts the closed records that found no room, since the writer last succeeded.
	Dropped int `json:"dropped,omitempty"`

	// SyncedAt and PrunedAt are the writer's, on the boot clock: when it last synced the folder,
	// and last applied the retention.
	SyncedAt time.Duration `json:"synced_at,omitempty"`
	PrunedAt time.Duration `json:"pruned_at,omitempty"`
}

func (s *State) record(d *Draft, open bool) Record {
	r := Record{Stream: s.Stream, Entry: d.Entry, Open: open}
	if d.Device >= 0 && d.Device < len(s.Devices) {
		r.Device = s.Devices[d.Device]
	}
	return r
}

// Finished returns the closed records.
func (s *State) Finished() []Record {
	finished := make([]Record, len(s.Closed))
	for i := range s.Closed {
		finished[i] = s.record(&s.Closed[i], false)
	}
	return finished
}

// Copies yields an interim copy of each record, open or closed, that has changed since a time
// on the boot clock.
func (s *State) Copies(since time.Duration) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, drafts := range [][]Draft{s.Closed, s.Open} {
			for i := range drafts {
				if drafts[i].ChangedAt >= int64(since/time.Second) && !yield(s.record(&drafts[i], true)) {
					return
				}
			}
		}
	}
}
