// Package allocation follows who holds each device, and whether they work on it: pods by
// kubelet's grants, Slurm jobs by their hooks, and other batch jobs by their processes.
// Times are on the boot clock.
package allocation

import (
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/pods"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/observed"
)

// A Source is how an allocation is known.
type Source string

// The sources.
const (
	FromKubelet Source = "kubelet"
	FromHook    Source = "hook"
	FromProcess Source = "process"
)

// A Holder is a pod or a batch job. Kind, Workload and Namespace are as in the ledger.
type Holder struct {
	Kind, Workload, Namespace string
	// User and Account are empty for a pod, and Account for a job without a hook.
	User, Account string
	Source        Source
	// PodUID and Container are a pod's. The container is the one with most of the device.
	PodUID, Container string
}

// An Allocation is a device that is held now.
type Allocation struct {
	Holder
	Device roster.DeviceID
	// Ratio is the part of the whole GPU that is held, or 0 if that is unknown.
	Ratio float64
	Since time.Duration
	// Idle is the time since the holder last worked on the device. It means nothing without IdleKnown.
	Idle      time.Duration
	IdleKnown bool
}

// A Span is the time that one cycle added to an allocation. The spans of an allocation follow
// each other without gap or overlap. One may be empty, or begin before the last cycle.
type Span struct {
	Holder
	Device roster.DeviceID
	Ratio  float64
	// Since is when the allocation began.
	Since    time.Duration
	From, To time.Duration
	// Idle is the part of it in which the holder is known not to have worked. It is not scaled by Ratio.
	Idle time.Duration
	// Ended is set on the last span. A holder may still return, as a requeued job does.
	Ended bool
}

// View is the allocations after a cycle.
type View struct {
	Current []Allocation
	Spans   []Span
	Tenants []Tenant
	// Problems are those of the hooks, for as long as their job runs and a little longer.
	Problems []Problem
	// Hooked is set if a hook has run since boot.
	Hooked bool
}

// State is saved between cycles.
type State struct {
	// At is the last cycle, and KubeletAt the last one that knew all of kubelet's grants.
	At        time.Duration `json:"at,omitzero"`
	KubeletAt time.Duration `json:"kubelet_at,omitzero"`
	Pods      podTable      `json:"pods,omitzero"`
	Jobs      []job         `json:"jobs,omitzero"`
	Tenants   []Tenant      `json:"tenants,omitzero"`
	// Notes names those of the last cycle, which a kill may have left in the folder.
	Notes  []string `json:"notes,omitzero"`
	Hooked bool     `json:"hooked,omitzero"`
}

// Input is what one cycle saw, and what the earlier steps made of it.
type Input struct {
	Now      time.Duration
	Snapshot *backend.Snapshot
	Devices  []roster.Device
	Ledger   *ledger.Ledger
	Pods     pods.View
	Slurm    observed.Slurm
}

// A cycle is one Fold at work.
type cycle struct {
	State
	in      Input
	view    View
	last    time.Duration
	work    work
	tenants map[TenantKey]int
}

// Fold returns the state and the view after a cycle, and leaves the old state as it is.
func Fold(old State, in Input) (State, View) {
	c := &cycle{State: old, in: in, last: old.At}
	c.At, c.Tenants = in.Now, slices.Clone(old.Tenants)
	c.foldPods()
	c.foldJobs()
	c.view.Tenants, c.view.Hooked = c.Tenants, c.Hooked
	return c.State, c.view
}
