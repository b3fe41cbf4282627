package kubelet

import (
	"strings"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

// podCgroups returns the UIDs of the pods that have a cgroup.
func podCgroups(root host.Root) (map[string]bool, error) {
	w := podWalk{alive: map[string]bool{}}
	// Under v1 each controller has its own tree, and kubelet always uses the memory controller.
	for _, tree := range []string{root.Path("sys/fs/cgroup/memory"), root.Path("sys/fs/cgroup")} {
		w.searchKubepods(tree)
		if !w.foundKubepods { // kubelet's --cgroup-root moves it one level down
			for _, name := range w.list(tree) {
				w.searchKubepods(tree + "/" + name)
			}
		}
		if w.foundKubepods {
			break
		}
	}
	return w.alive, w.err
}

type podWalk struct {
	alive         map[string]bool
	foundKubepods bool
	// err is the first error, except for directories that do not exist.
	err error
}

// searchKubepods looks in a directory for kubepods, the cgroup that holds all pods. A pod is either
// directly in it, or in the cgroup of its quality-of-service class.
func (w *podWalk) searchKubepods(dir string) {
	for _, name := range w.list(dir) {
		if !isCgroup(name, "kubepods") {
			continue
		}
		w.foundKubepods = true
		kubepods := dir + "/" + name
		for _, child := range w.list(kubepods) {
			w.addIfPod(child)
			if isCgroup(child, "burstable") || isCgroup(child, "besteffort") {
				for _, pod := range w.list(kubepods + "/" + child) {
					w.addIfPod(pod)
				}
			}
		}
	}
}

// isCgroup also accepts the names of the systemd driver, such as kubepods-burstable.slice.
func isCgroup(name, want string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".slice"), want)
}

func (w *podWalk) addIfPod(name string) {
	if uid := workload.PodUID(name); uid != "" {
		w.alive[uid] = true
	}
}

func (w *podWalk) list(dir string) []string {
	names, err := host.Names(dir)
	if w.err == nil && !host.Absent(err) {
		w.err = err
	}
	return names
}
