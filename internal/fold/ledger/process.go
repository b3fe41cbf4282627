package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// NameGrace is how long the charges of a new process wait for the name of its owner or user.
// A counter that was published under a stand-in cannot be moved without falling or doubling.
const NameGrace = time.Minute

// A Process is one process on one GPU.
type Process struct {
	GPU string `json:"gpu"`
	// Index is the GPU's index at first sight: a series does not change under its process.
	Index int `json:"index"`
	PID   int `json:"pid"`
	observed.Identity
	// EndedAt is 0 while it lives.
	EndedAt time.Duration `json:"ended_at,omitempty"`

	Energy      uint64  `json:"energy,omitempty"`
	Apportioned uint64  `json:"apportioned,omitempty"` // the part of Energy that was not measured
	Backlog     Backlog `json:"backlog,omitzero"`

	// Unsampled is set under MIG and MPS, where no sample says what this process did.
	Unsampled bool `json:"blind,omitempty"`
	MPSClient bool `json:"mps_client,omitempty"`
	// Instances are the MIG instances that it was last listed on.
	Instances []Instance `json:"instances,omitempty"`

	// AtBaseline is set if it has been listed ever since the meter's baseline, and InInterval
	// if at any time from then on.
	AtBaseline bool `json:"at_baseline,omitempty"`
	InInterval bool `json:"in_interval,omitempty"`
	// InLastList is set if it was listed at the meter's ListedAt, so its time runs on from there.
	InLastList bool `json:"timed,omitempty"`
	// LastMemory is in bytes, or -1 if never known. It divides energy and is never published.
	LastMemory int64 `json:"held"`

	Now Usage `json:"-"`
}

// An Instance is a MIG instance, or the whole GPU if ID is "".
type Instance struct {
	ID string `json:"id"`
	// Ratio is its part of the GPU's compute slices, or 0 if unknown.
	Ratio float64 `json:"ratio"`
}

// A Backlog is what a process took while it waited for a name.
type Backlog struct {
	// Since is when the wait began, or 0 if there is none.
	Since time.Duration `json:"since"`
	model.Interval
	Energy      uint64 `json:"energy,omitempty"`
	Apportioned uint64 `json:"apportioned,omitempty"`
}

// Usage is what the driver said of a process in this cycle. It is never saved.
type Usage struct {
	Listed bool
	backend.Process
	// SM and Bandwidth are the utilization of cores and memory, in percent.
	SM, Bandwidth backend.Reading
}

// Live reports whether the process has not ended.
func (p *Process) Live() bool { return p.EndedAt == 0 }

// Waiting reports whether its charges are put off until it has a name.
func (p *Process) Waiting() bool { return p.Backlog.Since != 0 }

// lacksName reports whether a name that its counters will bear may still come. A container
// has its name before it starts, or keeps its id for good.
func (p *Process) lacksName() bool {
	return p.Missing&observed.PartUser != 0 || (p.Missing&observed.PartOwner != 0 && p.Kind != model.KindContainer)
}

// is reports whether a PID with this identity is still the process. One that /proc does
// not show keeps the identity that it had.
func (p *Process) is(id *observed.Identity) bool {
	if !id.Visible {
		return true
	}
	if !p.Visible {
		return p.Live()
	}
	return p.Start == id.Start
}

// sameNames reports whether two identities give a process's series the same labels.
func sameNames(a, b *observed.Identity) bool {
	return a.Name == b.Name && a.Pod == b.Pod && a.Namespace == b.Namespace &&
		a.Container == b.Container && a.PodUID == b.PodUID && a.ContainerID == b.ContainerID
}

// started is on the boot clock. It means nothing unless the process is visible.
func (p *Process) started() time.Duration { return time.Duration(p.Start) * observed.Tick }

func (p *Process) workloadKey() WorkloadKey {
	return KeyOf(p.GPU, p.AsWorkload())
}

// KeyOf returns the key of a workload's totals. Pods that follow each other under one name share them.
func KeyOf(gpu string, w model.Workload) WorkloadKey {
	w.PodUID = ""
	return WorkloadKey{GPU: gpu, Workload: w}
}
