// Package xid counts the Xid and SXid errors in the kernel log, each once across runs, and
// knows what each one means.
package xid

import (
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

const (
	// maxCounts bounds the distinct errors. Records beyond it count as lost.
	maxCounts  = 4096
	maxDevices = 1024
	// companionWindow is how close the lines about one fall off the bus lie.
	companionWindow = uint64(10 * time.Second / time.Microsecond)
)

// A Log is the tally since boot. It is saved between cycles.
type Log struct {
	// Next is the sequence number of the first record that has not been counted.
	Next          uint64                `json:"next"`
	Lost          uint64                `json:"lost,omitempty"`
	Counts        []Count               `json:"counts,omitempty"`
	FailedStarts  []observed.DeviceLine `json:"failed_starts,omitempty"`
	AdapterFaults []observed.DeviceLine `json:"adapter_faults,omitempty"`
	// CurrentAt is when the tally was last up to date, on the boot clock.
	CurrentAt time.Duration `json:"current_at,omitempty"`

	// New holds the errors that this cycle counted. It is in the view, and never in the state.
	New []Error `json:"-"`
}

// A Key is one kind of error on one device.
type Key struct {
	Address string `json:"address"`
	Code    int    `json:"code"`
	Class   string `json:"class"`
	Switch  bool   `json:"switch,omitempty"` // an SXid
}

// A Count says how often an error happened, and when last.
type Count struct {
	Key
	Total uint64 `json:"total"`
	// Last is in seconds since 1970, or 0 if unknown. LastMicros is the log's own time.
	Last       float64 `json:"last"`
	LastMicros uint64  `json:"last_micros"`
	// Next is the sequence number that follows the last one. An earlier release left it 0.
	Next uint64 `json:"next,omitempty"`
	// AwaitsXid is set if the last one was counted from its companion line alone.
	AwaitsXid bool `json:"awaits_xid,omitempty"`
}

// Since reports whether the error is known to have been logged at or after a sequence number.
func (c Count) Since(sequence uint64) bool {
	if c.Next == 0 {
		// That release took these for fatal, whatever their line said.
		mayBeHarmless := slices.Contains(linkCodes, c.Code) || c.Code == switchOverheats
		return sequence == 0 && !mayBeHarmless
	}
	return c.Next > sequence
}

// An Error is an Xid that is new in this cycle, with its repeats.
type Error struct {
	Key
	// GPU is a UUID, and empty for a switch or an unknown GPU. Instance is set under MIG.
	GPU, Instance string
	PID           int // or 0
	Count         uint64
	Sequence      uint64
	Line          string
	Date          float64 // in seconds since 1970, or 0 if unknown
}

// Fold returns the tally with an observation's records, and leaves the old one as it is.
func Fold(old Log, o *observed.Observation, gpus []backend.Device) Log {
	l := old
	l.Next = o.KernelLog.Next
	l.Lost += o.KernelLog.Lost
	l.Counts = slices.Clone(old.Counts)
	l.New = nil
	for _, x := range o.KernelLog.Xids {
		e := Error{Key: keyOf(x.XidKind), Instance: x.Instance, PID: x.PID, Count: 1 + x.Repeats, Sequence: x.Sequence, Line: x.Line, Date: date(x, o, old.CurrentAt)}
		if gpu := GPUAt(gpus, x.Address); gpu != nil && !x.Switch {
			e.GPU = gpu.UUID
		}
		if counted := l.add(e, x); counted {
			l.New = append(l.New, e)
		}
	}
	l.FailedStarts = mergeLines(old.FailedStarts, o.KernelLog.FailedStarts)
	l.AdapterFaults = mergeLines(old.AdapterFaults, o.KernelLog.AdapterFaults)
	if !o.Failures.Of(observed.FromKernelLog) {
		l.CurrentAt = o.Uptime
	}
	return l
}

// date uses the log's clock only where its time lies within this cycle. That clock stops in suspend, and drifts.
func date(x observed.Xid, o *observed.Observation, lastCycle time.Duration) float64 {
	millis := o.KernelLog.BootTime*1000 + int64(x.Micros/1000)
	now := o.Date.UnixMilli()
	beforeLastCycle := lastCycle > 0 && millis < now-(o.Uptime-lastCycle).Milliseconds()
	switch {
	case beforeLastCycle || millis > now:
		millis = now
	case o.KernelLog.BootTime == 0:
		return 0
	}
	return float64(millis) / 1000
}

func (l *Log) add(e Error, x observed.Xid) (counted bool) {
	i := slices.IndexFunc(l.Counts, func(c Count) bool { return c.Key == e.Key })
	if i < 0 && len(l.Counts) >= maxCounts {
		l.Lost += e.Count
		return false
	}
	if i < 0 {
		i = len(l.Counts)
		l.Counts = append(l.Counts, Count{Key: e.Key})
	}
	c := &l.Counts[i]
	justLogged := c.Total > 0 && x.Micros-c.LastMicros < companionWindow
	if justLogged && (x.Companion || c.AwaitsXid) { // the other line about the same fall off the bus
		c.AwaitsXid = c.AwaitsXid && x.Companion
		return false
	}
	c.Total += e.Count
	if x.Sequence >= c.Next { // the repeats of two processes come in any order
		c.Last = e.Date
		c.LastMicros = x.Micros
		c.Next = x.Sequence + 1
		c.AwaitsXid = x.Companion
	}
	return true
}

// mergeLines keeps, for each device, its first line and the sequence number of its last.
func mergeLines(old, added []observed.DeviceLine) []observed.DeviceLine {
	lines := slices.Clone(old)
	for _, line := range added {
		i := slices.IndexFunc(lines, func(known observed.DeviceLine) bool { return known.Address == line.Address })
		if i >= 0 {
			lines[i].Sequence = line.Sequence
		} else if len(lines) < maxDevices {
			lines = append(lines, line)
		}
	}
	return lines
}

// GPUAt returns the GPU that is or was at an address from the log, or nil.
func GPUAt(gpus []backend.Device, address string) (found *backend.Device) {
	slot, _, _ := strings.Cut(address, ".") // the log leaves out the function
	for i := range gpus {
		if strings.EqualFold(gpus[i].PCIBusID, address) {
			return &gpus[i]
		}
		if own, _, _ := strings.Cut(gpus[i].PCIBusID, "."); found == nil && strings.EqualFold(own, slot) {
			found = &gpus[i]
		}
	}
	return found
}
