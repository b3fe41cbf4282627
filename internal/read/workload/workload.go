// Package workload names the process behind a PID and its owner: a pod, Slurm job, container,
// system service or user. It asks no daemon, and reads only /proc and files on the host.
package workload

import (
	"strings"
	"unicode/utf8"
)

// The kinds of workload, in the order in which they are tried.
const (
	KindPod       = "pod"
	KindSlurmJob  = "slurm_job"
	KindContainer = "container"
	KindUnit      = "unit"
	KindUser      = "user"
)

// An Identity is who a process is. That of a process which /proc never showed is empty.
type Identity struct {
	// Shown is set once /proc has shown the process.
	Shown bool `json:"shown,omitempty"`
	// Start is in ticks since boot. With the PID, it tells one process from another.
	Start uint64 `json:"start,omitempty"`
	// StartTime is in seconds since 1970, or 0 if unknown.
	StartTime float64 `json:"start_time,omitempty"`
	Name      string  `json:"name,omitempty"`
	Cmdline   string  `json:"cmdline,omitempty"`
	UID       string  `json:"uid,omitempty"`
	User      string  `json:"user,omitempty"`
	Owner
	// Missing holds the parts to try again.
	Missing part `json:"missing,omitempty"`
}

// An Owner is the workload that a process belongs to.
type Owner struct {
	Kind        string `json:"kind,omitempty"`
	Workload    string `json:"workload,omitempty"`
	Pod         string `json:"pod,omitempty"`
	Namespace   string `json:"namespace,omitempty"`
	Container   string `json:"container,omitempty"`
	PodUID      string `json:"pod_uid,omitempty"`
	ContainerID string `json:"container_id,omitempty"`
}

// A part is a set of the things that are looked up for a process. The values are in the state file.
type part uint8

const (
	partOwner part = 1 << iota
	partUser
	partCmdline
	partStartTime
	allParts = partOwner | partUser | partCmdline | partStartTime
)

// maxLabel is the longest label value, in bytes.
const maxLabel = 256

// clean makes a label value of any bytes. Invalid UTF-8 would void the whole file.
func clean(s string) string {
	s = strings.ToValidUTF8(s[:min(len(s), maxLabel+utf8.UTFMax)], "\uFFFD")
	if len(s) > maxLabel {
		s = strings.ToValidUTF8(s[:maxLabel], "")
	}
	return strings.Clone(s) // do not hold on to the file that it came from
}
