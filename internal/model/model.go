// Package model holds the types that every step shares: who uses a GPU, which device that is,
// when, and how much of it they took.
package model

import "time"

// The kinds of workload, in the order in which a process is matched against them.
const (
	KindPod       = "pod"
	KindSlurmJob  = "slurm_job"
	KindPBSJob    = "pbs_job"
	KindLSFJob    = "lsf_job"
	KindSGEJob    = "sge_job"
	KindCondorJob = "condor_job"
	KindNomadTask = "nomad_task"
	KindContainer = "container"
	KindUnit      = "unit"
	KindUser      = "user"

	// KindCommand is the process tree that the run command follows. It is in no metric and no stored record.
	KindCommand = "command"
	// KindNone stands for the GPU itself: its capacity, and the energy that nobody was credited.
	KindNone = "none"
)

// IsJob reports whether a kind is that of a batch job, of any scheduler.
func IsJob(kind string) bool {
	switch kind {
	case KindSlurmJob, KindPBSJob, KindLSFJob, KindSGEJob, KindCondorJob, KindNomadTask:
		return true
	default:
		return false
	}
}

// A Tenant is who pays. What is not known is empty.
type Tenant struct {
	Namespace string `json:"namespace,omitzero"`
	User      string `json:"user,omitzero"`
	Account   string `json:"account,omitzero"`
}

// A Workload is a pod, batch job, container, systemd unit or login. Its kind is empty if /proc
// never showed its process.
type Workload struct {
	Kind string `json:"workload_kind,omitzero"`
	// Name is a job's id, or a pod's UID until its name is known.
	Name string `json:"workload,omitzero"`
	Tenant

	Cluster   string `json:"cluster,omitzero"`
	Partition string `json:"partition,omitzero"`
	PodUID    string `json:"pod_uid,omitzero"`
}

// ID returns only the fields that identify the workload on one host. The others may become known later.
func (w Workload) ID() Workload {
	id := Workload{Kind: w.Kind, Name: w.Name, Tenant: Tenant{Namespace: w.Namespace, User: w.User}}
	if w.Kind != KindPod {
		return id
	}
	if w.PodUID != "" {
		return Workload{Kind: KindPod, PodUID: w.PodUID}
	}
	id.User = "" // a pod has one payer, whoever its processes run as
	return id
}

// A DeviceID names a whole GPU, or one MIG instance of it.
type DeviceID struct {
	GPU string `json:"gpu"` // its UUID
	// Instance is the GPU instance's id, or empty for the whole GPU.
	Instance string `json:"instance,omitempty"`
}

// Card returns the whole GPU that the device is, or is part of.
func (d DeviceID) Card() DeviceID { return DeviceID{GPU: d.GPU} }

// Contains reports whether the other device is this one, or an instance of it.
func (d DeviceID) Contains(other DeviceID) bool { return d == other || d == other.Card() }

// An Interval is a span of time on the boot clock.
type Interval struct {
	From time.Duration `json:"from,omitempty"`
	To   time.Duration `json:"to,omitempty"`
}

// Length is 0 for an interval that ends before it begins.
func (i Interval) Length() time.Duration { return max(i.To-i.From, 0) }

// Empty reports whether the interval has no length.
func (i Interval) Empty() bool { return i.To <= i.From }

// Intersect returns the time that is in both.
func (i Interval) Intersect(other Interval) Interval {
	return Interval{From: max(i.From, other.From), To: min(i.To, other.To)}
}

// Contains reports whether all of the other interval lies in this one.
func (i Interval) Contains(other Interval) bool { return i.From <= other.From && other.To <= i.To }

// Join returns the shortest interval that holds both.
func (i Interval) Join(other Interval) Interval {
	switch {
	case other.Empty():
		return i
	case i.Empty():
		return other
	default:
		return Interval{From: min(i.From, other.From), To: max(i.To, other.To)}
	}
}

// Activity says whether a workload worked. Of two answers, the greater holds for both together.
type Activity uint8

// The answers.
const (
	Idle Activity = iota
	// CannotTell is the answer without samples, as under MPS, or under MIG without profiling.
	CannotTell
	Worked
)
