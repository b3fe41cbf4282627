package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// NameGrace is how long the charges of a new process wait for the name of its owner or user.
// Once a counter is published under a placeholder, moving it would make it fall or count twice.
const NameGrace = time.Minute

// unknownMemory is the LastMemory of a process whose memory the driver has never given.
const unknownMemory = -1

// A Process is one process on one GPU.
type Process struct {
	GPU string `json:"gpu"`
	// Index is the GPU's index at first sight, so that a process keeps its series when indices shift.
	Index int `json:"index"`
	PID   int `json:"pid"`
	observed.Identity
	// EndedAt is 0 while it runs.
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
	// LastMemory is in bytes, or unknownMemory. It is a weight for dividing energy, and is not published.
	LastMemory int64 `json:"held"`

	Now Usage `json:"-"`
}

// An Instance is a MIG instance, or the whole GPU if ID is "".
type Instance struct {
	ID string `json:"id"`
	// Ratio is its fraction of the GPU's compute slices, or 0 if unknown.
	Ratio float64 `json:"ratio"`
}

// A Backlog is what a process used while it waited for a name.
type Backlog struct {
	// Since is when the wait began, or 0 if there is none.
	Since time.Duration `json:"since"`
	model.Interval
	Energy      uint64 `json:"energy,omitempty"`
	Apportioned uint64 `json:"apportioned,omitempty"`
}

// Usage is what the driver reported for a process in this cycle. It is never saved.
type Usage struct {
	Listed bool
	backend.Process
	// SM and Bandwidth are the utilization of cores and memory, in percent.
	SM, Bandwidth backend.Reading
}

// Live reports whether the process has not ended.
func (p *Process) Live() bool { return p.EndedAt == 0 }

// Waiting reports whether its charges are deferred until it has a name.
func (p *Process) Waiting() bool { return p.Backlog.Since != 0 }

// waitIsOver reports whether a waiting process has got its name, has ended, or has waited long enough.
func (p *Process) waitIsOver(now time.Duration) bool {
	if !p.Waiting() {
		return false
	}
	return !p.lacksName() || !p.Live() || now-p.Backlog.Since >= NameGrace
}

// lacksName reports whether a name for its counters' labels may still come. A container is not
// waited for: it has its name before it starts, or never gets one.
func (p *Process) lacksName() bool {
	lacksUser := p.Missing&observed.PartUser != 0
	lacksOwner := p.Missing&observed.PartOwner != 0 && p.Kind != model.KindContainer
	return lacksUser || lacksOwner
}

// isSame reports whether the process that has p's PID now, with this identity, is still p.
// A PID that /proc does not show is taken to be the same process.
func (p *Process) isSame(id *observed.Identity) bool {
	if !id.Visible {
		return true
	}
	if !p.Visible {
		return p.Live()
	}
	return p.Start == id.Start
}

// sameLabels reports whether two identities give a process's series the same labels.
func sameLabels(a, b *observed.Identity) bool {
	return a.Name == b.Name && a.Pod == b.Pod && a.Namespace == b.Namespace &&
		a.Container == b.Container && a.PodUID == b.PodUID && a.ContainerID == b.ContainerID
}

// startedAt is on the boot clock. It means nothing unless the process is visible.
func (p *Process) startedAt() time.Duration { return time.Duration(p.Start) * observed.Tick }

func (p *Process) workloadKey() WorkloadKey {
	return KeyOf(p.GPU, p.AsWorkload())
}

// KeyOf returns the key of a workload's totals. Successive pods of the same name share them.
func KeyOf(gpu string, w model.Workload) WorkloadKey {
	w.PodUID = ""
	return WorkloadKey{GPU: gpu, Workload: w}
}
