package worker

import (
	"os"
	"slices"
	"strconv"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

const (
	// maxStuck is how many workers may be stuck in the kernel before no other is started.
	maxStuck = 3
	// awaitAgain is how often a GPU that keeps hanging gets the whole timeout, in case it is only slow now.
	awaitAgain = 5 * time.Minute
)

// Workers are this process's children, whatever the prefix of other host paths is.
const self host.Root = "/"

// A Record remembers a worker that was told to exit, until it is known to be gone. It also tells
// the next cycle which GPUs hung.
type Record struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
	// Count is the number of GPUs that the worker saw. Slots mean nothing once it changes.
	Count int       `json:"count,omitempty"`
	GPUs  []HungGPU `json:"gpus,omitempty"`
	// Awaited is when those GPUs last got the whole timeout, on the boot clock.
	Awaited time.Duration `json:"awaited,omitempty"`
}

// A HungGPU is a GPU that a worker was still reading at its deadline.
type HungGPU struct {
	Slot int    `json:"slot"`
	UUID string `json:"uuid,omitempty"`
	// InLists is set if only the process lists and the other calls that lock all GPUs were
	// missing, which may be another GPU's fault.
	InLists bool `json:"in_lists,omitempty"`
}

// alive returns the records whose workers still exist.
func alive(records []Record) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return !self.Running(r.PID, r.Start) })
}

// recentlyHung returns the records whose GPUs are not to be waited for.
func recentlyHung(records []Record, now time.Duration) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return r.Awaited == 0 || now-r.Awaited > awaitAgain })
}

// mayStart returns nil if another worker may start while these still exist, or else the fault.
func (c *Client) mayStart(records []Record) *backend.Fault {
	if c.Cautious {
		// Ignore a worker that is exiting normally, and one that is stuck on only some GPUs.
		// Wait a little for one that was killed a moment ago.
		records = slices.DeleteFunc(WithStrays(slices.Clone(records)), func(r Record) bool {
			stat, err := self.Stat(r.PID)
			stuck := err == nil && killed(r.PID, stat)
			onSomeGPUs := len(r.GPUs) > 0 && len(r.GPUs) < r.Count && !stuckInGlobalCalls([]Record{r})
			return !stuck || onSomeGPUs
		})
		const pause = 50 * time.Millisecond
		for left := min(exitWait, c.Timeout/2); left > 0 && len(records) > 0; left -= pause {
			time.Sleep(pause)
			records = alive(records)
		}
	}
	belowLimit := !c.Cautious && len(records) < maxStuck
	if len(records) == 0 || belowLimit {
		return nil
	}
	var pids []int
	for _, r := range records {
		pids = append(pids, r.PID)
	}
	return backend.Faultf(backend.Timeout, "not tried, because workers %v are still stuck in the driver", pids)
}

// WithStrays adds the stuck workers that /proc shows and the records lack. It is for when
// the records could not be saved, and costs a pass over all processes.
func WithStrays(records []Record) []Record {
	for _, pid := range self.PIDs() {
		stat, err := self.Stat(pid)
		isWorker := err == nil && stat.Comm == processName
		isStuck := isWorker && !stat.Exited() && killed(pid, stat)
		if !isStuck || slices.ContainsFunc(records, func(r Record) bool { return r.PID == pid }) {
			continue
		}
		if uid, _ := self.Status(pid, "Uid"); uid == strconv.Itoa(os.Getuid()) {
			records = append(records, Record{PID: pid, Start: stat.Start})
		}
	}
	return records
}

// killed reports whether a process is dying: its main thread is gone, or has yet to act on SIGKILL.
func killed(pid int, stat host.Stat) bool {
	const sigkill = 1 << (9 - 1)
	pending, _ := self.Status(pid, "ShdPnd")
	mask, _ := strconv.ParseUint(pending, 16, 64)
	return stat.State == 'Z' || mask&sigkill != 0
}

// A matcher says whether a record's hung GPU is the one that is looked for.
type matcher func(Record, HungGPU) bool

func hungInSlot(slot, count int) matcher {
	return func(r Record, g HungGPU) bool { return !g.InLists && r.Count == count && g.Slot == slot }
}

func hungWithUUID(uuid string) matcher {
	return func(_ Record, g HungGPU) bool { return !g.InLists && g.UUID == uuid }
}

// find returns the position of the first record with a GPU that matches, or -1.
func find(records []Record, matches matcher) int {
	return slices.IndexFunc(records, func(r Record) bool {
		return slices.ContainsFunc(r.GPUs, func(g HungGPU) bool { return matches(r, g) })
	})
}

// stuckOn returns the fault of a GPU on which one of the workers is stuck, or nil.
func stuckOn(stuck []Record, matches matcher) error {
	if at := find(stuck, matches); at >= 0 {
		return backend.Faultf(backend.Timeout, "not tried, because worker %d is still stuck on it", stuck[at].PID)
	}
	return nil
}

func stuckInGlobalCalls(records []Record) bool {
	return find(records, func(_ Record, g HungGPU) bool { return g.InLists }) >= 0
}
