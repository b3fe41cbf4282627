package kubelet

import (
	"slices"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

// findPods completes each grant's UID and names, and marks those whose pod is gone.
func (r *Result) findPods(root host.Root, lastClaims []observed.Grant) {
	if r.Cgroups = 0; len(r.Checkpoint.Grants)+len(r.Claims.Grants) == 0 {
		return
	}
	alive, err := podCgroups(root)
	if r.Cgroups, r.CgroupsErr = len(alive), err; err != nil {
		r.Cgroups = -1
		return
	}
	lacksName := func(g observed.Grant) bool { return g.UID == "" || g.Pod == "" && alive[g.UID] }
	// A claim without a UID stands on kubelet's word alone, unless it may be a pod that has no
	// name: that one's processes would not be matched to it, and it would read as idle.
	onKubeletsWord := r.Claims.Stamp != "" && r.Unanswered == ""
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
			onKubeletsWord = onKubeletsWord && names[uid].Name != ""
		}
	}

	for _, t := range []*observed.GrantTable{&r.Checkpoint, &r.Claims} {
		for i := range t.Grants {
			g := &t.Grants[i]
			g.Gone = !alive[g.UID] && (g.UID != "" || !onKubeletsWord)
		}
		// Nothing else would ever empty a table whose source has gone for good.
		if t.Stamp == "" && !slices.ContainsFunc(t.Grants, func(g observed.Grant) bool { return !g.Gone }) {
			*t = observed.GrantTable{}
		}
	}
}

func (r *Result) namePods(names map[string]workload.PodName, alive map[string]bool) {
	for i := range r.Checkpoint.Grants {
		if g := &r.Checkpoint.Grants[i]; g.Pod == "" {
			g.Namespace, g.Pod = names[g.UID].Namespace, names[g.UID].Name
		}
	}
	if len(r.Claims.Grants) == 0 {
		return
	}
	// A StatefulSet's pod has the name of the one before it, whose logs may still be there.
	uids := make(map[workload.PodName]string, len(names))
	for uid, name := range names {
		if other := uids[name]; other == "" || alive[uid] && (!alive[other] || uid < other) {
			uids[name] = uid
		}
	}
	for i := range r.Claims.Grants {
		if g := &r.Claims.Grants[i]; g.UID == "" {
			g.UID = uids[workload.PodName{Namespace: g.Namespace, Name: g.Pod}]
		}
	}
}
