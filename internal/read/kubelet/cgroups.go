package kubelet

import (
	"strings"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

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
