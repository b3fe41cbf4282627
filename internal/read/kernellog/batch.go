package kernellog

import (
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
)

// Limits of one cycle's reading.
const (
	// detailedXids is how many kinds of Xid keep their PID and instance.
	detailedXids = 1024
	// maxXids is how many kinds there may be. Further ones count as lost records.
	maxXids         = 8192
	maxFailedStarts = 1024
	maxLine         = 512
)

// A batch gathers the records of one cycle, and stays small in a storm.
type batch struct {
	observed.KernelLog
	places map[observed.XidKind]int
}

// add takes a record, unless an earlier cycle has.
func (b *batch) add(line []byte) {
	r, ok := parseRecord(line)
	if !ok || r.sequence < b.Next {
		return
	}
	b.Lost += r.sequence - b.Next
	b.Next = r.sequence + 1
	message, ok := r.driverMessage()
	if !ok {
		return
	}
	if kind, ok := parseXid(message); ok {
		b.addXid(kind, r, message)
	} else if address, ok := parseFailedStart(message); ok {
		b.addFailedStart(address, r, message)
	}
}

func (b *batch) addXid(kind observed.XidKind, r record, message string) {
	if len(b.Xids) >= detailedXids {
		kind.PID, kind.Instance = 0, ""
	}
	at, seen := b.places[kind]
	switch {
	// The lines about a fall off the bus stay apart, since their order tells which are one fall.
	case seen && (kind.Code != fellOffTheBus || len(b.Xids) >= detailedXids):
		b.Xids[at].Repeats++
	case len(b.Xids) >= maxXids:
		b.Lost++
		return
	default:
		if b.places == nil {
			b.places = map[observed.XidKind]int{}
		}
		at = len(b.Xids)
		b.places[kind] = at
		b.Xids = append(b.Xids, observed.Xid{XidKind: kind, Line: shorten(message)})
	}
	b.Xids[at].Sequence, b.Xids[at].Micros = r.sequence, r.micros
}

func (b *batch) addFailedStart(address string, r record, message string) {
	if at := slices.IndexFunc(b.FailedStarts, func(f observed.FailedStart) bool { return f.Address == address }); at >= 0 {
		b.FailedStarts[at].Sequence = r.sequence
	} else if len(b.FailedStarts) < maxFailedStarts {
		b.FailedStarts = append(b.FailedStarts, observed.FailedStart{Address: address, Sequence: r.sequence, Line: shorten(message)})
	}
}

func shorten(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxLine)], "?")
}
