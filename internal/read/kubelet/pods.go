package kubelet

import (
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

// findPods completes each grant's UID and names, and marks those whose pod is gone.
func (r *Result) findPods(root host.Root) {
	if r.Cgroups = 0; len(r.Checkpoint.Grants)+len(r.Claims.Grants) == 0 {
		return
	}
	alive, err := podCgroups(root)
	if r.Cgroups, r.CgroupsErr = len(alive), err; err != nil {
		r.Cgroups = -1
		return
	}
	lacksName := func(g observed.Grant) bool { return g.UID == "" || g.Pod == "" && alive[g.UID] }
	if slices.ContainsFunc(r.Checkpoint.Grants, lacksName) || slices.ContainsFunc(r.Claims.Grants, lacksName) {
		r.namePods(root, alive)
	}

	for _, t := range []*observed.GrantTable{&r.Checkpoint, &r.Claims} {
		for i := range t.Grants {
			// A claim whose pod has no log folder yet stands on kubelet's word alone.
			g := &t.Grants[i]
			g.Gone = !alive[g.UID] && (g.UID != "" || t.Stamp == "" || r.Unanswered != "")
		}
		// Nothing else would ever empty a table whose source has gone for good.
		if t.Stamp == "" && !slices.ContainsFunc(t.Grants, func(g observed.Grant) bool { return !g.Gone }) {
			*t = observed.GrantTable{}
		}
	}
}

func (r *Result) namePods(root host.Root, alive map[string]bool) {
	var names map[string]workload.PodName
	names, r.NamesErr = workload.PodNames(root)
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

// podCgroups returns the UIDs of the pods that have a cgroup.
func podCgroups(root host.Root) (map[string]bool, error) {
	w := podWalk{alive: map[string]bool{}}
	// Under v1 each controller has a tree of its own, and kubelet needs that of memory.
	for _, tree := range []string{root.Path("sys/fs/cgroup/memory"), root.Path("sys/fs/cgroup")} {
		if !w.found {
			w.walk(tree, 0)
		}
		if !w.found { // --cgroup-root moves it down
			for _, name := range w.list(tree) {
				w.walk(tree+"/"+name, 0)
			}
		}
	}
	return w.alive, w.err
}

type podWalk struct {
	alive map[string]bool
	// found is set once kubelet's own cgroup was.
	found bool
	err   error
}

// walk enters kubelet's cgroup, and the classes of service in that. Pods are in both.
func (w *podWalk) walk(folder string, depth int) {
	for _, name := range w.list(folder) {
		class := strings.TrimSuffix(name, ".slice")
		if uid := workload.PodUID(name); uid != "" && depth > 0 {
			w.alive[uid] = true
		} else if depth == 0 && strings.HasSuffix(class, "kubepods") ||
			depth == 1 && (strings.HasSuffix(class, "burstable") || strings.HasSuffix(class, "besteffort")) {
			w.found = true
			w.walk(folder+"/"+name, depth+1)
		}
	}
}

func (w *podWalk) list(folder string) []string {
	names, err := host.Names(folder)
	if w.err == nil && !host.Absent(err) {
		w.err = err
	}
	return names
}
