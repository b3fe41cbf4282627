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
	maxCounts       = 4096
	maxFailedStarts = 1024
	// companionWindow is how close the lines about one fall off the bus lie.
	companionWindow = uint64(10 * time.Second / time.Microsecond)
)

// A Log is the tally since boot. It is saved between cycles.
type Log struct {
	// Next is the sequence number of the first record that has not been counted.
	Next         uint64                 `json:"next"`
	Lost         uint64                 `json:"lost,omitempty"`
	Counts       []Count                `json:"counts,omitempty"`
	FailedStarts []observed.FailedStart `json:"failed_starts,omitempty"`
	// CurrentAt is when the tally was last up to date, on the boot clock. ReadAt is when the
	// log itself last said so, and not journald.
	CurrentAt time.Duration `json:"current_at,omitempty"`
	ReadAt    time.Duration `json:"read_at,omitempty"`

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
	if c.Next == 0 { // that release took harmless link errors for fatal ones
		return sequence == 0 && !slices.Contains(linkCodes, c.Code)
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
	l.Next, l.Lost, l.Counts = o.KernelLog.Next, old.Lost+o.KernelLog.Lost, slices.Clone(old.Counts)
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
	l.addFailedStarts(o.KernelLog.FailedStarts)
	if !o.Failures.Of(observed.FromKernelLog) {
		if l.CurrentAt = o.Uptime; !o.KernelLog.Skipped {
			l.ReadAt = o.Uptime
		}
	}
	return l
}

// date goes by the log's clock only where that is possible. It stops in suspend, and drifts.
func date(x observed.Xid, o *observed.Observation, lastCycle time.Duration) float64 {
	millis, now := o.KernelLog.BootTime*1000+int64(x.Micros/1000), o.Date.UnixMilli()
	switch {
	case lastCycle > 0 && millis < now-(o.Uptime-lastCycle).Milliseconds(), millis > now:
		millis = now
	case o.KernelLog.BootTime == 0:
		return 0
	}
	return float64(millis) / 1000
}

func (l *Log) add(e Error, x observed.Xid) (counted bool) {
	i := slices.IndexFunc(l.Counts, func(c Count) bool { return c.Key == e.Key })
	if i < 0 {
		if i = len(l.Counts); i >= maxCounts {
			l.Lost += e.Count
			return false
		}
		l.Counts = append(l.Counts, Count{Key: e.Key})
	}
	c := &l.Counts[i]
	if c.Total > 0 && x.Micros-c.LastMicros < companionWindow && (x.Companion || c.AwaitsXid) {
		c.AwaitsXid = c.AwaitsXid && x.Companion
		return false
	}
	if c.Total += e.Count; x.Sequence >= c.Next { // the repeats of two processes come in any order
		c.Last, c.LastMicros, c.Next, c.AwaitsXid = e.Date, x.Micros, x.Sequence+1, x.Companion
	}
	return true
}

func (l *Log) addFailedStarts(starts []observed.FailedStart) {
	l.FailedStarts = slices.Clone(l.FailedStarts)
	for _, start := range starts {
		if i := slices.IndexFunc(l.FailedStarts, func(f observed.FailedStart) bool { return f.Address == start.Address }); i >= 0 {
			l.FailedStarts[i].Sequence = start.Sequence
		} else if len(l.FailedStarts) < maxFailedStarts {
			l.FailedStarts = append(l.FailedStarts, start)
		}
	}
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
