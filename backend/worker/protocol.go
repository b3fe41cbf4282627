// Package worker runs a Backend in a child process, so that a driver that hangs or crashes
// cannot stop the process that publishes.
package worker

import (
	"time"

	"gpu-textfile-collector/backend"
)

// Command is the argument that makes the program a worker.
const Command = "__worker"

// processName is what ps shows for a worker, in place of "exe".
const processName = "gpu-textfile-wk"

// The worker's descriptors. Standard output is no place for a protocol: libraries print to it.
const (
	ordersFD  = 3
	reportsFD = 4
)

// Source is the released name of Target.
type Source = Target

// A Target tells the worker which back end to open.
type Target struct {
	Name    string
	Address string // of nv-hostengine
	Root    string // prefix of host paths
	// LibraryPath is the directory of the driver's library, or empty to search for it.
	LibraryPath string
}

// An order asks for one snapshot. The worker releases the driver and exits when no more come.
type order struct {
	Target  Target
	Request backend.Request
	// Previous holds the records of the last workers, and Stuck those of the ones that still exist.
	Previous, Stuck []Record
	// LockWait is how long a GPU waits for another: at a lock, and between the two steps.
	LockWait time.Duration
}

// A report is one step of a snapshot, so that whatever hangs later costs nothing that came
// before. First comes Driver or Fault; then, for each slot, Identity if it could be read, and
// Device, once without the calls that lock all GPUs, and once whole.
// Orders and reports are encoded with gob.
type report struct {
	Driver   *backend.Driver
	Fault    *backend.Fault
	Slot     int
	Identity *backend.Identity
	// At is the boot-clock time of Identity.
	At     time.Duration
	Device *backend.Device
	// Partial marks the first of two reports of a Device.
	Partial bool
}
