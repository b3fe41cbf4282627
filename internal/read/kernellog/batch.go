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
	maxXids    = 8192
	maxDevices = 1024
	maxLine    = 512
)

// A batch gathers the records of one cycle, and stays small in a storm.
type batch struct {
	observed.KernelLog
	positions map[observed.XidKind]int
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
		b.FailedStarts = addDeviceLine(b.FailedStarts, address, r, message)
	} else if address, ok := parseAdapterFault(message); ok {
		b.AdapterFaults = addDeviceLine(b.AdapterFaults, address, r, message)
	}
}

func (b *batch) addXid(kind observed.XidKind, r record, message string) {
	if len(b.Xids) >= detailedXids {
		kind.PID = 0
		kind.Instance = ""
	}
	at, seen := b.positions[kind]
	// The lines about a fall off the bus stay apart, since their order tells which are one fall.
	staysApart := kind.Code == fellOffTheBus && len(b.Xids) < detailedXids
	switch {
	case seen && !staysApart:
		b.Xids[at].Repeats++
	case len(b.Xids) >= maxXids:
		b.Lost++
		return
	default:
		if b.positions == nil {
			b.positions = map[observed.XidKind]int{}
		}
		at = len(b.Xids)
		b.positions[kind] = at
		b.Xids = append(b.Xids, observed.Xid{XidKind: kind, Line: shorten(message)})
	}
	b.Xids[at].Sequence = r.sequence
	b.Xids[at].Micros = r.micros
}

func addDeviceLine(lines []observed.DeviceLine, address string, r record, message string) []observed.DeviceLine {
	at := slices.IndexFunc(lines, func(line observed.DeviceLine) bool { return line.Address == address })
	if at >= 0 {
		lines[at].Sequence = r.sequence
	} else if len(lines) < maxDevices {
		lines = append(lines, observed.DeviceLine{Address: address, Sequence: r.sequence, Line: shorten(message)})
	}
	return lines
}

func shorten(message string) string {
	return strings.ToValidUTF8(message[:min(len(message), maxLine)], "?")
}
