// Package backend defines what a source of GPU readings provides, and the Snapshot that
// one cycle takes of it. Only its subpackages touch a driver.
package backend

import (
	"errors"
	"time"
)

// MaxGPUs is more than any host has. A larger count is garbage.
const MaxGPUs = 256

// A Backend reads GPUs. It runs inside the worker process, because any of its calls may
// hang or crash. Identify and Read are called concurrently, for different slots. An error
// that is a *Fault keeps its reason; any other counts as Unknown.
type Backend interface {
	Open() error
	// Survey begins a cycle. The GPUs occupy the slots from 0 to Driver.Count-1.
	Survey(req *Request) (Driver, error)
	// Identify leaves empty what it cannot read, except the UUID.
	Identify(slot int) (Identity, error)
	// Read fills in what req needs. It fails only if the GPU as a whole cannot be read.
	Read(slot int, req *Request, dev *Device) error
	Close()
}

// DefaultLockWait is far longer than any call to a healthy GPU takes.
const DefaultLockWait = 2 * time.Second

// Options say how to reach the driver.
type Options struct {
	// LibraryPath is the directory of the driver's libraries, or empty to search for them.
	LibraryPath string
	// Root is the prefix of host paths.
	Root string
	// Unattached opens the driver without touching any GPU, because some must stay asleep.
	Unattached bool
	// LockWait is how long one GPU's call may hold a lock before the other GPUs stop waiting
	// for it. 0 means DefaultLockWait.
	LockWait time.Duration
}

// A Configurable back end is given Options before Open.
type Configurable interface {
	Configure(Options)
}

// A TwoStepReader can do Read in two steps. Some calls take the driver's lock on all GPUs, so
// one hung GPU can block them on every other. They come last, after the rest has been sent.
type TwoStepReader interface {
	// ReadLocal makes the calls that lock only this GPU.
	ReadLocal(slot int, req *Request, dev *Device) error
	// ReadGlobal reads the rest: process lists, utilization and power samples, and link state.
	ReadGlobal(slot int, req *Request, dev *Device) error
}

// A ProcessLister can read NeedLists apart from the rest, after Read. It is the simpler form
// of TwoStepReader, for a back end in which only the lists lock all GPUs.
type ProcessLister interface {
	ListProcesses(slot int, req *Request, dev *Device) error
}

// ErrAsleep is how Identify answers for a GPU that is left asleep, with its index and bus id.
var ErrAsleep = errors.New("the GPU is asleep")

// A Need is a set of topics to read. What nobody needs costs no driver call.
type Need uint32

// The topics.
const (
	NeedDevice Need = 1 << iota
	NeedClocks
	NeedPCIe
	NeedECC
	NeedMemory
	NeedEnergy
	NeedProcesses
	NeedSamples
	NeedNVLink
	NeedMIG
	NeedProfiling
	NeedPipes   // with NeedProfiling: the floating-point pipes
	NeedTraffic // with NeedProfiling: PCIe and NVLink rates
	NeedLicense
	NeedLinkTotals
	NeedInventory
	NeedExcluded // Driver.Excluded
	NeedExtras   // what only a counters file of dcgm-exporter asks for

	// NeedLists is what a ProcessLister reads apart.
	NeedLists = NeedProcesses | NeedSamples
)

// Any reports whether n includes at least one of the topics.
func (n Need) Any(topics Need) bool { return n&topics != 0 }

// A Request says what one cycle wants.
type Request struct {
	Need Need
	// Since holds, by UUID, the boot-clock time from which utilization samples are wanted.
	Since map[string]time.Duration
	// Interval is the time between cycles, or 0 for a single one.
	Interval time.Duration
	// LeaveAsleep holds the PCI bus ids, as in Identity, of the GPUs that must get no call.
	LeaveAsleep []string
	// Awake holds those of all other GPUs. The driver tells a GPU's address only by waking it,
	// so if it counts more GPUs than the two lists hold, all are read.
	Awake []string
	// Slow holds, by UUID, the slow readings that are recent enough to be used again.
	Slow map[string]SlowReadings
	// SkipHourly leaves the fields with a period above SlowPeriod pending, unless Slow has them.
	SkipHourly bool
	// TimeCalls asks for Device.Calls.
	TimeCalls bool
}

// Wants reports whether the request needs a field.
func (r *Request) Wants(f Field) bool { return r.Need.Any(specs[f].need) }

// Only returns a copy of the request without any topic but these.
func (r *Request) Only(topics Need) *Request {
	part := *r
	part.Need &= topics
	return &part
}

// Driver describes the driver as a whole.
type Driver struct {
	Version     string `json:"version,omitzero" anonymize:"no"`      // empty if unreadable
	CUDAVersion string `json:"cuda_version,omitzero" anonymize:"no"` // empty if unreadable
	Count       int    `json:"count,omitzero"`
	// Library is the path of the library that was loaded, if known.
	Library string `json:"library,omitzero"`
	// EngineLibrary is the path of DCGM's library, under that back end.
	EngineLibrary string `json:"engine_library,omitzero"`
	// NVMLVersion is read under NeedInventory.
	NVMLVersion string `json:"nvml_version,omitzero" anonymize:"no"`
	// Excluded holds the PCI bus ids of the GPUs that NVreg_ExcludedGpus keeps out of the count,
	// separated by spaces. A slice would keep programs from comparing drivers with ==.
	Excluded string `json:"excluded,omitzero" anonymize:"no"`
	// Warning names a condition that costs some readings on every GPU, and Advice its cure.
	Warning string `json:"warning,omitzero" anonymize:"no"`
	Advice  string `json:"advice,omitzero" anonymize:"no"`
}

// A Snapshot is everything that one cycle learnt from the driver.
type Snapshot struct {
	Driver Driver `json:"driver,omitzero"`
	// Fault is set if the driver did not answer. There are no readings then.
	Fault   *Fault   `json:"fault,omitzero"`
	Devices []Device `json:"devices,omitzero"`
	// Startup is how long it took to open the driver and identify the GPUs.
	Startup time.Duration `json:"startup_ns,omitzero"`
}

// Degraded reports whether the driver or any GPU is down.
func (s *Snapshot) Degraded() bool {
	for i := range s.Devices {
		if !s.Devices[i].Up() {
			return true
		}
	}
	return s.Fault != nil
}
