package worker

import (
	"os"
	"slices"
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

// maxStuck is how many workers may be stuck in the kernel before no other is started.
const maxStuck = 3

// Workers are this process's children, whatever the prefix of other host paths is.
const self host.Root = "/"

// A Record remembers a worker that was told to go, until it is seen to be gone.
type Record struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
	// Count is the number of GPUs that the worker saw. Slots mean nothing once it changes.
	Count int       `json:"count,omitempty"`
	GPUs  []HungGPU `json:"gpus,omitempty"`
}

// A HungGPU is a GPU that a worker was still reading at its deadline.
type HungGPU struct {
	Slot int    `json:"slot"`
	UUID string `json:"uuid,omitempty"`
}

// alive returns the records whose workers still exist.
func alive(records []Record) []Record {
	return slices.DeleteFunc(slices.Clone(records), func(r Record) bool { return !self.Running(r.PID, r.Start) })
}

// WithStrays adds the stuck workers that /proc shows and the records lack. It is for when
// the records could not be saved, and costs a pass over all processes.
func WithStrays(records []Record) []Record {
	for _, pid := range self.PIDs() {
		stat, err := self.Stat(pid)
		if err != nil || stat.Comm != processName || stat.Exited() || !killed(pid, stat) ||
			slices.ContainsFunc(records, func(r Record) bool { return r.PID == pid }) {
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

func avoided(records []Record, matches func(Record, HungGPU) bool) error {
	for _, r := range records {
		for _, g := range r.GPUs {
			if matches(r, g) {
				return backend.Faultf(backend.Timeout, "not tried, because worker %d is still stuck on it", r.PID)
			}
		}
	}
	return nil
}
