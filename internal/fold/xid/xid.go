// Package xid counts the Xid and SXid errors in the kernel log, each once across runs.
package xid

import (
	"slices"
	"time"
)

const (
	// maxCounts bounds the distinct errors. Records beyond it count as lost.
	maxCounts = 4096
	// companionWindow is how close the lines about one fall off the bus lie.
	companionWindow = uint64(10 * time.Second / time.Microsecond)
)

// A Log is the tally since boot. It is saved between cycles.
type Log struct {
	// Next is the sequence number of the first record that has not been counted.
	Next   uint64  `json:"next"`
	Lost   uint64  `json:"lost,omitempty"`
	Counts []Count `json:"counts,omitempty"`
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
	// AwaitsXid is set if the last one was counted from its companion line alone.
	AwaitsXid bool `json:"awaits_xid,omitempty"`
}

// add counts a record, unless an earlier cycle has.
func (l *Log) add(r record, bootTime func() int64) {
	if r.sequence < l.Next {
		return
	}
	l.Lost += r.sequence - l.Next
	l.Next = r.sequence + 1
	e, ok := parseEvent(r.text)
	if !ok || !r.kernel {
		return
	}

	i := slices.IndexFunc(l.Counts, func(c Count) bool { return c.Key == e.Key })
	if i < 0 {
		if i = len(l.Counts); i >= maxCounts {
			l.Lost++
			return
		}
		l.Counts = append(l.Counts, Count{Key: e.Key})
	}
	c := &l.Counts[i]
	if c.Total > 0 && r.micros-c.LastMicros < companionWindow && (e.companion || c.AwaitsXid) {
		c.AwaitsXid = c.AwaitsXid && e.companion
		return
	}
	c.Total++
	c.LastMicros, c.AwaitsXid = r.micros, e.companion
	if bootTime() > 0 {
		c.Last = float64(bootTime()*1000+int64(r.micros/1000)) / 1000
	}
}
