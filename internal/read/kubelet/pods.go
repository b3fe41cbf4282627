package kubelet

import (
	"slices"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

// findPods completes each grant's UID and names, and marks those whose pod is gone.
func (r *Result) findPods(root host.Root, lastClaims []observed.Grant) {
	r.Cgroups = 0
	if len(r.Checkpoint.Grants)+len(r.Claims.Grants) == 0 {
		return
	}
	alive, err := podCgroups(root)
	if err != nil {
		r.Cgroups = -1
		r.CgroupsErr = err
		return
	}
	r.Cgroups = len(alive)

	// A claim without a UID cannot be checked against the cgroups, so it counts if kubelet lists it.
	// That is unsafe while some running pod has no name. The claim may be that pod's, its processes
	// would not be matched to the claim, and the GPU would appear idle.
	trustClaimsWithoutUID := r.Claims.Stamp != "" && r.Unanswered == ""
	lacksName := func(g observed.Grant) bool { return g.UID == "" || (g.Pod == "" && alive[g.UID]) }
	if slices.ContainsFunc(r.Checkpoint.Grants, lacksName) || slices.ContainsFunc(r.Claims.Grants, lacksName) {
		var names map[string]workload.PodName
		names, r.NamesErr = workload.PodNames(root)
		for _, g := range lastClaims {
			if alive[g.UID] {
				names[g.UID] = workload.PodName{Namespace: g.Namespace, Name: g.Pod}
			}
		}
		r.namePods(names, alive)
		for uid := range alive {
			if names[uid].Name == "" {
				trustClaimsWithoutUID = false
			}
		}
	}

	for _, t := range []*observed.GrantTable{&r.Checkpoint, &r.Claims} {
		for i := range t.Grants {
			g := &t.Grants[i]
			trusted := g.UID == "" && trustClaimsWithoutUID
			g.Gone = !alive[g.UID] && !trusted
		}
		// If a table's source no longer exists, drop the table once its last pod has ended.
		if t.Stamp == "" && !slices.ContainsFunc(t.Grants, func(g observed.Grant) bool { return !g.Gone }) {
			*t = observed.GrantTable{}
		}
	}
}

func (r *Result) namePods(names map[string]workload.PodName, alive map[string]bool) {
	for i := range r.Checkpoint.Grants {
		if g := &r.Checkpoint.Grants[i]; g.Pod == "" {
			g.Namespace = names[g.UID].Namespace
			g.Pod = names[g.UID].Name
		}
	}
	if len(r.Claims.Grants) == 0 {
		return
	}
	// A StatefulSet's pod has the same name as its predecessor, whose logs may still exist.
	// Prefer the pod that is running and, between two of those, the lower UID.
	uids := make(map[workload.PodName]string, len(names))
	for uid, name := range names {
		other := uids[name]
		preferred := alive[uid] && (!alive[other] || uid < other)
		if other == "" || preferred {
			uids[name] = uid
		}
	}
	for i := range r.Claims.Grants {
		if g := &r.Claims.Grants[i]; g.UID == "" {
			g.UID = uids[workload.PodName{Namespace: g.Namespace, Name: g.Pod}]
		}
	}
}
