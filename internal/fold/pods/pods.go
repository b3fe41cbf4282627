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
	// Kubelet is the last reading, which the next one only brings up to date.
	Kubelet observed.Kubelet `json:"kubelet,omitzero"`
	// Placed has the devices that pods hold, for when the driver or kubelet cannot say.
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

// A Grant is a pod's hold on a device.
type Grant struct {
	Device model.DeviceID
	// Pod is the UID until the name is known. Container is the one that holds the most.
	Namespace, Pod, UID, Container string
	// Ratio is the part of the whole GPU, or 0 if unknown.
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

// Fold returns the grants of the pods that exist, and leaves the old state as it is.
func Fold(old State, k *observed.Kubelet, devices []roster.Device) (State, View) {
	if k.Cgroups < 0 {
		return State{Kubelet: *k, Placed: old.Placed}, View{}
	}
	s, v := State{Kubelet: *k}, View{Complete: true}
	type holding struct {
		uid    string
		device model.DeviceID
	}
	positions := make(map[holding]int, len(k.Checkpoint.Grants)+len(k.Claims.Grants))
	for _, t := range []*observed.GrantTable{&k.Checkpoint, &k.Claims} {
		held := heldIDs(t)
		placed := make([]Placement, len(t.Devices))
		for i, d := range t.Devices {
			var reason Reason
			if held[i] > 0 || !d.Trusted() {
				placed[i], reason = place(d, devices, old.Placed)
			}
			if refusal := (Refusal{d.Resource, reason}); reason != "" && !slices.Contains(v.Refusals, refusal) {
				v.Refusals = append(v.Refusals, refusal)
			} else if placed[i].Device.GPU != "" {
				s.Placed = append(s.Placed, placed[i])
			}
		}

		for i := range t.Grants {
			g := &t.Grants[i]
			if g.Gone || !t.Has(g) || g.IDs <= g.Reused || placed[g.Device].Device.GPU == "" {
				continue
			}
			p, uid := &placed[g.Device], g.UID
			if uid == "" {
				uid = g.Namespace + "/" + g.Pod
			}
			at, known := positions[holding{uid, p.Device}]
			if !known {
				at, positions[holding{uid, p.Device}] = len(v.Grants), len(v.Grants)
				v.Grants = append(v.Grants, Grant{Device: p.Device, Namespace: g.Namespace, Pod: cmp.Or(g.Pod, uid), UID: uid, Container: g.Container})
			}
			if p.Shares > 0 {
				// Pods that share a DRA claim hold the same id, and so each a part of it.
				part := p.Ratio * float64(g.IDs-g.Reused) / float64(max(p.Shares, held[g.Device]))
				v.Grants[at].Ratio = min(v.Grants[at].Ratio+part, 1)
			}
		}
	}
	return s, v
}

// heldIDs counts, by device, the ids that the pods which exist hold.
func heldIDs(t *observed.GrantTable) []int {
	held := make([]int, len(t.Devices))
	for i := range t.Grants {
		if g := &t.Grants[i]; !g.Gone && t.Has(g) {
			held[g.Device] += max(g.IDs-g.Reused, 0)
		}
	}
	return held
}
