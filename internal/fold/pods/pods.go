// Package pods turns kubelet's device ids into each pod's grants.
package pods

import (
	"cmp"
	"slices"

	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// State is saved between cycles.
type State struct {
	// Kubelet is the last reading, which the next one updates.
	Kubelet observed.Kubelet `json:"kubelet,omitzero"`
	// Placed has the devices that pods hold, for cycles in which the driver or kubelet cannot be read.
	Placed []Placement `json:"placed,omitempty"`
}

// View is what one cycle found.
type View struct {
	// Grants has one entry for each pod and device.
	Grants []Grant
	// Complete is set if a grant that is not listed has ended. That also holds while kubelet or the
	// driver cannot be read, since a pod keeps its last grants for as long as it has a cgroup.
	Complete bool
	// Refusals say which ids give no grant.
	Refusals []Refusal
}

// A Grant says that a pod holds a device, or a share of it.
type Grant struct {
	Device model.DeviceID
	// Pod is the UID until the name is known. Container is the one that holds the most.
	Namespace, Pod, UID, Container string
	// Ratio is the fraction of the whole GPU, or 0 if unknown.
	Ratio float64
}

// A Refusal says why pods that hold a resource get no grant.
type Refusal struct {
	Resource string
	Reason   Reason
}

// A Reason is why ids give no grant.
type Reason string

// The reasons.
const (
	Untrusted    Reason = "its ids cannot be trusted to name a GPU"
	NoSuchDevice Reason = "the driver shows no GPU or MIG instance that its ids name"
)

// Fold returns the grants of the pods that exist. It does not change the old state.
func Fold(old State, k *observed.Kubelet, devices []roster.Device) (State, View) {
	if k.Cgroups < 0 {
		// Without the pods' cgroups we cannot tell which pods exist.
		return State{Kubelet: *k, Placed: old.Placed}, View{}
	}
	b := builder{
		state:      State{Kubelet: *k},
		view:       View{Complete: true},
		grantIndex: make(map[podOnDevice]int, len(k.Checkpoint.Grants)+len(k.Claims.Grants)),
	}
	for _, table := range []*observed.GrantTable{&k.Checkpoint, &k.Claims} {
		held := heldIDs(table)
		placements := b.placeDevices(table, held, devices, old.Placed)
		b.addGrants(table, held, placements)
	}
	return b.state, b.view
}

type podOnDevice struct {
	uid    string
	device model.DeviceID
}

// A builder collects the results for the device plugins' checkpoint and for the DRA claims.
type builder struct {
	state State
	view  View
	// grantIndex has the index into view.Grants of each pod on each device.
	grantIndex map[podOnDevice]int
}

// placeDevices returns a placement for each of the table's devices. It is empty for a device
// that no pod holds, or that was not found.
func (b *builder) placeDevices(table *observed.GrantTable, held []int, devices []roster.Device, previous []Placement) []Placement {
	placements := make([]Placement, len(table.Devices))
	for i, d := range table.Devices {
		// An untrusted resource is reported even while no pod holds it.
		if held[i] == 0 && d.Trusted() {
			continue
		}
		placement, reason := place(d, devices, previous)
		if reason != "" {
			b.refuse(Refusal{Resource: d.Resource, Reason: reason})
		} else if placement.Device.GPU != "" {
			placements[i] = placement
			b.state.Placed = append(b.state.Placed, placement)
		}
	}
	return placements
}

func (b *builder) refuse(refusal Refusal) {
	if !slices.Contains(b.view.Refusals, refusal) {
		b.view.Refusals = append(b.view.Refusals, refusal)
	}
}

// addGrants adds up the containers' ids into one grant for each pod and device.
func (b *builder) addGrants(table *observed.GrantTable, held []int, placements []Placement) {
	for i := range table.Grants {
		entry := &table.Grants[i]
		ids := entry.IDs - entry.Reused
		if entry.Gone || !table.Has(entry) || ids <= 0 {
			continue
		}
		placement := &placements[entry.Device]
		if placement.Device.GPU == "" {
			continue
		}
		uid := entry.UID
		if uid == "" {
			uid = entry.Namespace + "/" + entry.Pod
		}
		grant := b.findOrAdd(Grant{
			Device:    placement.Device,
			Namespace: entry.Namespace,
			Pod:       cmp.Or(entry.Pod, uid),
			UID:       uid,
			Container: entry.Container,
		})
		if placement.Shares > 0 {
			// Pods that share a DRA claim hold the same id, so each gets a part of it.
			allIDs := max(placement.Shares, held[entry.Device])
			grant.Ratio = min(grant.Ratio+placement.Ratio*float64(ids)/float64(allIDs), 1)
		}
	}
}

func (b *builder) findOrAdd(grant Grant) *Grant {
	key := podOnDevice{grant.UID, grant.Device}
	index, ok := b.grantIndex[key]
	if !ok {
		index = len(b.view.Grants)
		b.grantIndex[key] = index
		b.view.Grants = append(b.view.Grants, grant)
	}
	return &b.view.Grants[index]
}

// heldIDs counts, for each of the table's devices, the ids that existing pods hold.
func heldIDs(table *observed.GrantTable) []int {
	held := make([]int, len(table.Devices))
	for i := range table.Grants {
		entry := &table.Grants[i]
		if !entry.Gone && table.Has(entry) {
			held[entry.Device] += max(entry.IDs-entry.Reused, 0)
		}
	}
	return held
}
