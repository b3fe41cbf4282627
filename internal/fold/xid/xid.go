// Package xid counts the Xid and SXid errors in the kernel log, each once across runs.
package xid

import (
	"slices"
	"time"

	"gpu-textfile-collector/internal/observed"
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

// Fold returns the tally with the new records, and leaves the old one as it is.
func Fold(old Log, read observed.KernelLog) Log {
	l := Log{Next: read.Next, Lost: old.Lost + read.Lost, Counts: slices.Clone(old.Counts)}
	for _, x := range read.Xids {
		l.add(x, read.BootTime)
	}
	return l
}

func (l *Log) add(x observed.Xid, bootTime int64) {
	key := Key{Address: x.Address, Code: x.Code, Class: classOf(x), Switch: x.Switch}
	i := slices.IndexFunc(l.Counts, func(c Count) bool { return c.Key == key })
	if i < 0 {
		if i = len(l.Counts); i >= maxCounts {
			l.Lost++
			return
		}
		l.Counts = append(l.Counts, Count{Key: key})
	}
	c := &l.Counts[i]
	if c.Total > 0 && x.Micros-c.LastMicros < companionWindow && (x.Companion || c.AwaitsXid) {
		c.AwaitsXid = c.AwaitsXid && x.Companion
		return
	}
	c.Total++
	c.LastMicros, c.AwaitsXid = x.Micros, x.Companion
	if bootTime > 0 {
		c.Last = float64(bootTime*1000+int64(x.Micros/1000)) / 1000
	}
}
