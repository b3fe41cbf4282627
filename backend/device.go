package backend

import (
	"strconv"
	"time"
)

// Identity names a GPU. Only the UUID is stable.
type Identity struct {
	UUID     string `json:"uuid"`
	Index    int    `json:"index"`
	Minor    string `json:"minor"` // the index, on a platform without minor numbers
	Name     string `json:"name"`
	PCIBusID string `json:"pci_bus_id"` // as nvidia-smi prints it
}

// SetMinor sets the minor number from a reading, and leaves it empty if that failed.
func (id *Identity) SetMinor(r Reading) {
	switch r = r.Within(0, 1<<20); r.Status {
	case OK:
		id.Minor = strconv.Itoa(int(r.Value))
	case Unsupported:
		id.Minor = strconv.Itoa(id.Index)
	}
}

// A Device is one GPU in a Snapshot.
type Device struct {
	Identity
	// Fault is set if the GPU is down. What it still said of its health may be in Readings.
	Fault *Fault
	// Asleep is set if the GPU was left alone so that it can sleep. It is up, without readings.
	Asleep bool
	// FailedCalls lists the driver calls behind the readings that failed or were forbidden.
	FailedCalls []FailedCall

	Serial, VBIOS string
	Readings      Readings
	// ReadAt is the boot-clock time of the energy reading and the process lists.
	ReadAt time.Duration

	// Processes holds one entry per PID. It may lack some unless ProcessStatus is OK.
	Processes     []Process
	ProcessStatus Status
	// Samples holds one entry per PID that was active. Any other was idle.
	Samples      []Sample
	SampleStatus Status

	Links      []Link
	LinkStatus Status

	Instances      []Instance
	InstanceStatus Status
	// Slices is the number of compute slices of a partitioned card, or 0 if unknown.
	Slices int
}

// A FailedCall is a function of the driver's library, and the code that it returned.
type FailedCall struct {
	Name string
	Code int
}

// Up reports whether the GPU was read.
func (d *Device) Up() bool { return d.Fault == nil }

// MIG reports whether the GPU is known to be partitioned.
func (d *Device) MIG() bool { return d.Readings[MIGMode] == Value(1) }

// A Process is a PID that the driver lists on a GPU.
type Process struct {
	PID        int
	Compute    bool
	MPSClient  bool
	Memory     Reading // bytes
	Placements []Placement
}

// A Placement is the MIG instance that a process runs on.
type Placement struct {
	GPUInstance, ComputeInstance int
}

// A Sample is the mean utilization of a PID, in percent, over the requested time.
type Sample struct {
	PID        int
	SM, Memory float64
	// A video job may show in these alone.
	Encoder, Decoder float64
}

// A Link is one NVLink. Its number is its position in Device.Links.
type Link struct {
	Up                      Reading
	Transmitted, Received   Reading // bytes
	Replays, Recoveries     Reading
	CRCErrors, PacketErrors Reading
}

// An Instance is a MIG GPU instance. It has memory and profiling readings. Its compute
// instances share that memory, so they are not listed.
type Instance struct {
	ID       int
	Profile  string
	Readings Readings
	// Slices is the number of its compute slices, or 0 if unknown.
	Slices int
	// UUIDs are those of its MIG devices, one per compute instance, by which schedulers name it.
	UUIDs []string
	// ProfileID and Start, its first memory slice, are how Kubernetes' DRA driver names it.
	ProfileID, Start Reading
}
