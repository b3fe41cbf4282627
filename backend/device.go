package backend

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// Identity names a GPU. Only the UUID is stable.
type Identity struct {
	UUID     string `json:"uuid"`
	Index    int    `json:"index"`
	Minor    string `json:"minor" anonymize:"no"` // the index, on a platform without minor numbers
	Name     string `json:"name" anonymize:"no"`
	PCIBusID string `json:"pci_bus_id" anonymize:"no"` // as nvidia-smi prints it
}

// SetMinor sets the minor number from a reading, and leaves it empty if that failed.
func (id *Identity) SetMinor(r Reading) {
	r = r.Within(0, 1<<20)
	switch r.Status {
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
	Fault *Fault `json:"fault,omitzero"`
	// Asleep is set if the GPU was left alone so that it can sleep. It is up, without readings.
	Asleep bool `json:"asleep,omitzero"`
	// FailedCalls lists the driver calls behind the readings that failed or were forbidden.
	FailedCalls []FailedCall `json:"failed_calls,omitzero"`
	// Calls lists every driver call for this GPU in order, if the request has TimeCalls.
	Calls []Call `json:"calls,omitzero"`

	Serial    string    `json:"serial,omitzero"`
	VBIOS     string    `json:"vbios,omitzero" anonymize:"no"`
	Inventory Inventory `json:"inventory,omitzero"`
	Readings  Readings  `json:"readings,omitzero"`
	// ReadAt is the boot-clock time of the energy reading. The process lists follow it closely.
	ReadAt time.Duration `json:"read_at_ns,omitzero"`

	// Processes holds one entry per PID. It may lack some unless ProcessStatus is OK.
	Processes     []Process `json:"processes,omitzero"`
	ProcessStatus Status    `json:"process_status,omitzero"`
	// Samples holds one entry per PID that was active. Any other was idle.
	Samples      []Sample `json:"samples,omitzero"`
	SampleStatus Status   `json:"sample_status,omitzero"`

	Links      []Link `json:"links,omitzero"`
	LinkStatus Status `json:"link_status,omitzero"`

	Instances      []Instance `json:"instances,omitzero"`
	InstanceStatus Status     `json:"instance_status,omitzero"`
	// Slices is the number of compute slices of a partitioned card, or 0 if unknown.
	Slices int `json:"slices,omitzero"`
}

// Inventory holds what is read under NeedInventory. What the card does not say is empty.
type Inventory struct {
	Brand        string `json:"brand,omitzero" anonymize:"no"`
	OEMInforom   string `json:"oem_inforom,omitzero" anonymize:"no"`
	ECCInforom   string `json:"ecc_inforom,omitzero" anonymize:"no"`
	PowerInforom string `json:"power_inforom,omitzero" anonymize:"no"`
	InforomImage string `json:"inforom_image,omitzero" anonymize:"no"`
}

// A Call is a function of the driver's library, and the time that it took.
type Call struct {
	Name string        `json:"name" anonymize:"no"`
	Took time.Duration `json:"took_ns"`
}

// A FailedCall is a function of the driver's library, and the code that it returned. The code
// is 0 if the call succeeded with a blank or impossible value.
type FailedCall struct {
	Name string `json:"name,omitzero" anonymize:"no"`
	Code int    `json:"code,omitzero"`
}

// CodeBlocked is the code of a call that was not made, because the same call hangs on another GPU.
const CodeBlocked = -1000

func (c FailedCall) String() string {
	switch c.Code {
	case 0:
		return c.Name + " gave no usable value"
	case CodeBlocked:
		return c.Name + " was not called, because it hangs on another GPU"
	default:
		return fmt.Sprintf("%s returned %d", c.Name, c.Code)
	}
}

// NoteFailure adds a call to FailedCalls, unless it is there.
func (d *Device) NoteFailure(name string, code int) {
	if call := (FailedCall{name, code}); !slices.Contains(d.FailedCalls, call) {
		d.FailedCalls = append(d.FailedCalls, call)
	}
}

// FailRest marks as failed all that the request needs and that has not been read.
func (d *Device) FailRest(req *Request) {
	fail := func(status *Status, wanted bool) {
		if wanted && *status == NotRead {
			*status = Failed
		}
	}
	for f := range NumFields {
		fail(&d.Readings[f].Status, req.Wants(f))
	}
	fail(&d.ProcessStatus, req.Need.Any(NeedProcesses))
	fail(&d.SampleStatus, req.Need.Any(NeedSamples))
	fail(&d.LinkStatus, req.Need.Any(NeedNVLink))
	for i := range d.Links {
		fail(&d.Links[i].Up.Status, req.Need.Any(NeedNVLink))
	}
}

// Lacks reports whether the request needs a field that has not been read.
func (d *Device) Lacks(req *Request, f Field) bool {
	return req.Wants(f) && d.Readings[f].Status == NotRead
}

// Up reports whether the GPU was read.
func (d *Device) Up() bool { return d.Fault == nil }

// MIG reports whether the GPU is known to be partitioned.
func (d *Device) MIG() bool { return d.Readings[MIGMode] == Value(1) }

// A Process is a PID that the driver lists on a GPU.
type Process struct {
	PID        int         `json:"pid,omitzero"`
	Compute    bool        `json:"compute,omitzero"`
	MPSClient  bool        `json:"mps_client,omitzero"`
	Memory     Reading     `json:"memory,omitzero"` // bytes
	Placements []Placement `json:"placements,omitzero"`
}

// A Placement is the MIG instance that a process runs on.
type Placement struct {
	GPUInstance     int `json:"gpu_instance,omitzero"`
	ComputeInstance int `json:"compute_instance,omitzero"`
}

// A Sample is the mean utilization of a PID, in percent, over the requested time.
type Sample struct {
	PID    int     `json:"pid,omitzero"`
	SM     float64 `json:"sm,omitzero"`
	Memory float64 `json:"memory,omitzero"`
	// A video job may show in these alone.
	Encoder float64 `json:"encoder,omitzero"`
	Decoder float64 `json:"decoder,omitzero"`
}

// A Link is one NVLink. Its number is its position in Device.Links.
type Link struct {
	Up           Reading `json:"up,omitzero"`
	Transmitted  Reading `json:"transmitted,omitzero"` // bytes
	Received     Reading `json:"received,omitzero"`    // bytes
	Replays      Reading `json:"replays,omitzero"`
	Recoveries   Reading `json:"recoveries,omitzero"`
	CRCErrors    Reading `json:"crc_errors,omitzero"`
	PacketErrors Reading `json:"packet_errors,omitzero"`
	// BitErrorRate is the share of bits that are still wrong after error correction, from NVLink 5 on.
	BitErrorRate Reading `json:"bit_error_rate,omitzero"`
}

// An Instance is a MIG GPU instance. It has memory and profiling readings. Its compute
// instances share that memory, so they are not listed.
type Instance struct {
	ID       int      `json:"id,omitzero"`
	Profile  string   `json:"profile,omitzero" anonymize:"no"`
	Readings Readings `json:"readings,omitzero"`
	// Slices is the number of its compute slices, or 0 if unknown.
	Slices int `json:"slices,omitzero"`
	// UUIDs are those of its MIG devices, one per compute instance, by which schedulers name it.
	UUIDs MIGUUIDs `json:"uuids,omitzero"`
	// ProfileID and Start, its first memory slice, are how Kubernetes' DRA driver names it.
	ProfileID Reading `json:"profile_id,omitzero"`
	Start     Reading `json:"start,omitzero"`
}

// MIGUUIDs has room for every compute instance of a GPU instance. A slice would keep programs
// from comparing instances with ==.
type MIGUUIDs [8]string

// List returns those that are there.
func (u *MIGUUIDs) List() []string {
	if n := slices.Index(u[:], ""); n >= 0 {
		return u[:n]
	}
	return u[:]
}
