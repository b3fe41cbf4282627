// Package allocation tracks who holds each device, and whether they use it. Pods are known from
// kubelet's grants, Slurm jobs from their hooks, and other batch jobs from their processes.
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
	// Container is the pod's container with the largest share of the device.
	Container string
	// SLUID is a Slurm job's unique id. Its processes may be known by that instead of the job id.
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
	// Problems lists the hooks' problems, from a job's start until problemRetention after its end.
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
	// Notes names the notes that are already applied. A kill may have left their files behind.
	Notes  []string `json:"notes,omitzero"`
	Hooked bool     `json:"hooked,omitzero"`
	// Resumed is set once Resume has added the jobs that are older than this state.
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

// A cycle holds the working data of one call of Fold.
type cycle struct {
	State
	in   Input
	view View
	// previous is the time of the previous cycle, or 0.
	previous    time.Duration
	activities  activityIndex
	tenantIndex map[model.Tenant]int
}

// Fold returns the state and the view after a cycle. It does not change the old state.
func Fold(old State, in Input) (State, View) {
	c := &cycle{State: old, in: in, previous: old.At}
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

// skipSuspendedTime moves the saved times forward by the length of a suspend, so that nobody pays for it.
func (c *cycle) skipSuspendedTime() {
	c.previous = c.afterSuspend(c.previous)
	c.KubeletAt = c.afterSuspend(c.KubeletAt)
	skip := func(a *assignment) {
		a.CountedUntil = c.afterSuspend(a.CountedUntil)
		a.LastActive = c.afterSuspend(a.LastActive)
	}
	for i := range c.Pods {
		skip(&c.Pods[i].assignment)
	}
	for _, j := range c.Jobs {
		for i := range j.Devices {
			skip(&j.Devices[i].assignment)
		}
		if j.Unresolved != nil {
			j.Unresolved.At = c.afterSuspend(j.Unresolved.At)
		}
	}
}

// afterSuspend adds the suspended time to a time from before the suspend, up to the present.
func (c *cycle) afterSuspend(t time.Duration) time.Duration {
	if t == 0 || t >= c.At {
		return t
	}
	return min(t+c.in.Suspended, c.At)
}

// device returns nil if the driver does not list the device.
func (c *cycle) device(id model.DeviceID) *roster.Device {
	for i := range c.in.Devices {
		if c.in.Devices[i].DeviceID == id {
			return &c.in.Devices[i]
		}
	}
	return nil
}

// card returns nil if the driver does not list the GPU.
func (c *cycle) card(uuid string) *backend.Device {
	for i := range c.in.Snapshot.Devices {
		if card := &c.in.Snapshot.Devices[i]; card.UUID == uuid {
			return card
		}
	}
	return nil
}
