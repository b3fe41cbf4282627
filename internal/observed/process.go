package observed

import (
	"time"

	"gpu-textfile-collector/internal/model"
)

// Tick is the unit of process start times. Linux fixes it at 100 a second for user space.
const Tick = 10 * time.Millisecond

// An Identity describes a process and its owner. It is empty if /proc never showed the process.
type Identity struct {
	// Visible is set once /proc has shown the process.
	Visible bool `json:"shown,omitempty"`
	// Start is in ticks since boot. With the PID, it tells one process from another.
	Start uint64 `json:"start,omitempty"`
	// StartTime is in seconds since 1970, or 0 if unknown.
	StartTime float64 `json:"start_time,omitempty"`
	Name      string  `json:"name,omitempty"`
	Cmdline   string  `json:"cmdline,omitempty"`
	UID       string  `json:"uid,omitempty"`
	User      string  `json:"user,omitempty"`
	Owner
	// Missing holds the parts whose look-up is to be retried.
	Missing Part `json:"missing,omitempty"`
	// UserMisses counts the cycles in which the look-up of the user's name failed.
	UserMisses int `json:"user_misses,omitempty"`
}

// An Owner is what the host's files say of a process's workload.
type Owner struct {
	Kind        string `json:"kind,omitempty" anonymize:"no"`
	Workload    string `json:"workload,omitempty"`
	Pod         string `json:"pod,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Container   string `json:"container,omitempty"`
	PodUID      string `json:"pod_uid,omitempty"`
	ContainerID string `json:"container_id,omitempty"`
	// Cgroup is a batch job's directory below /sys/fs/cgroup. It exists until the job ends.
	Cgroup string `json:"cgroup,omitempty"`
}

// AsWorkload returns the workload that the process is billed to.
func (id *Identity) AsWorkload() model.Workload {
	return model.Workload{
		Kind:   id.Kind,
		Name:   id.Workload,
		Tenant: model.Tenant{Namespace: id.Namespace, User: id.User},
		PodUID: id.PodUID,
	}
}

// A Part is a set of the things that are looked up for a process. The values are in the state file.
type Part uint8

// The parts.
const (
	PartOwner Part = 1 << iota
	PartUser
	PartCmdline
	PartStartTime
	AllParts = PartOwner | PartUser | PartCmdline | PartStartTime
)
