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
	"gpu-textfile-collector/internal/model"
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

// A Holder is a pod or a batch job, and how it is known. A pod has no user, and a job without a
// hook no account.
type Holder struct {
	model.Workload
	Source Source
	// Container is the one of a pod that has most of the device.
	Container string
	// SLUID is another name of a Slurm job, which its processes may have.
	SLUID string
}

// An Allocation is a device that is held now.
type Allocation struct {
	Holder
	Device model.DeviceID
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
	Device model.DeviceID
	Ratio  float64
	// Since is when the allocation began.
	Since time.Duration
	model.Interval
	// Idle is the part of it in which the holder is known not to have worked. It is not scaled by Ratio.
	Idle time.Duration
	// Ended is set on the last span. A holder may still return, as a requeued job does.
	Ended bool
}

// View is the allocations after a cycle.
type View struct {
	Current []Allocation
	Spans   []Span
	Tenants []TenantTotals
	// Problems are those of the hooks, for as long as their job runs and a little longer.
	Problems []Problem
	// Hooked is set if a hook has run since boot.
	Hooked bool
}

// State is saved between cycles.
type State struct {
	// At is the last cycle, and KubeletAt the last one that knew all of kubelet's grants.
	At        time.Duration  `json:"at,omitzero"`
	KubeletAt time.Duration  `json:"kubelet_at,omitzero"`
	Pods      []pod          `json:"pods,omitzero"`
	Jobs      []job          `json:"jobs,omitzero"`
	Tenants   []TenantTotals `json:"tenants,omitzero"`
	// Notes names those of the last cycle, which a kill may have left in the folder.
	Notes  []string `json:"notes,omitzero"`
	Hooked bool     `json:"hooked,omitzero"`
	// Resumed is set once the jobs that ran before this state began are in it.
	Resumed bool `json:"resumed,omitzero"`
}

// Input is what one cycle saw, and what the earlier steps made of it.
type Input struct {
	Now time.Duration
	// Suspended is how long the host was suspended since the last cycle.
	Suspended time.Duration
	Snapshot  *backend.Snapshot
	Devices   []roster.Device
	Ledger    *ledger.Ledger
	Pods      pods.View
	Slurm     observed.Slurm
}

// A cycle is one Fold at work.
type cycle struct {
	State
	in      Input
	view    View
	last    time.Duration
	work    work
	tenants map[model.Tenant]int
}

// Fold returns the state and the view after a cycle, and leaves the old state as it is.
func Fold(old State, in Input) (State, View) {
	c := &cycle{State: old, in: in, last: old.At}
	c.At = in.Now
	c.Tenants = slices.Clone(old.Tenants)
	c.Pods = slices.Clone(old.Pods)
	c.Jobs = cloneJobs(old.Jobs)
	c.skipSuspendedTime()
	c.foldPods()
	c.foldJobs()
	c.view.Tenants = c.Tenants
	c.view.Hooked = c.Hooked
	return c.State, c.view
}

// skipSuspendedTime moves the last cycle to the end of a suspend, so that nobody pays for it.
func (c *cycle) skipSuspendedTime() {
	skip := func(t *time.Duration) {
		if *t > 0 {
			*t = min(*t+c.in.Suspended, max(*t, c.At))
		}
	}
	skip(&c.last)
	skip(&c.KubeletAt)
	skipHold := func(h *hold) {
		skip(&h.Counted)
		skip(&h.Worked)
	}
	for i := range c.Pods {
		skipHold(&c.Pods[i].hold)
	}
	for _, j := range c.Jobs {
		for i := range j.Holds {
			skipHold(&j.Holds[i].hold)
		}
	}
}
