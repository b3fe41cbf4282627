package workload

import (
	"path"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/read/host"
)

const (
	// Kubelet keeps a symbolic link for each container in linkDir, and a directory for each pod in podLogsDir.
	linkDir    = "/var/log/containers"
	podLogsDir = "/var/log/pods"
	// maxLinkName is the length to which kubelet truncates a link's name.
	maxLinkName = 255
)

// KubeletLogDirs returns the directories that pod names are read from.
func KubeletLogDirs() []string { return []string{linkDir, podLogsDir} }

// A pod is what kubelet's log paths say about a container.
type pod struct {
	namespace, name, uid, container string
}

// A PodName is a pod's namespace and name.
type PodName struct{ Namespace, Name string }

// PodNames returns, by UID, the pods that kubelet keeps logs for. Some may have ended.
func PodNames(root host.Root) (map[string]PodName, error) {
	p := (&Resolver{root: root}).newPass()
	names := make(map[string]PodName, len(p.podDirs()))
	for uid, dir := range p.podDirs() {
		names[uid] = PodName{Clean(dir.namespace), Clean(dir.name)}
	}
	return names, p.faults["pod names"]
}

// findPod looks a container up in kubelet's log paths. Either id may be empty.
func (p *pass) findPod(uid, containerID string) (pod, bool) {
	if containerID != "" {
		if l, ok := p.readLink(p.links().nameByID[containerID]); ok {
			return l.pod, true
		}
		if found, ok := longestMatch(p.links().truncated[uid], containerID); ok {
			return found, true
		}
	}
	if uid == "" {
		return pod{}, false
	}
	dir, ok := p.podDirs()[uid]
	if !ok {
		return pod{}, false
	}
	found := dir.pod
	if containerID != "" {
		// There is no link yet, so the container's name is certain only if the pod has just one.
		containers, err := host.Names(dir.path)
		p.check("pod names", err)
		if len(containers) == 1 {
			found.container = containers[0]
		}
	}
	return found, true
}

// A podDir holds a pod's logs. It exists before any link does.
type podDir struct {
	pod
	path string
}

// readPodDirs returns the pods' log directories, by UID.
func (p *pass) readPodDirs() map[string]podDir {
	parents := []string{podLogsDir}
	if l, ok := p.readLink(p.links().anyName); ok && l.logsDir != podLogsDir && path.IsAbs(l.logsDir) {
		parents = append(parents, l.logsDir) // kubelet is configured with another podLogsDir
	}
	dirs := map[string]podDir{}
	for _, parent := range parents {
		names, err := host.Names(p.root.Path(parent))
		p.check("pod names", err)
		for _, name := range names {
			if found, ok := parsePodDir(name); ok {
				dirs[found.uid] = podDir{pod: found, path: p.root.Path(parent, name)}
			}
		}
	}
	return dirs
}

// parsePodDir reads <namespace>_<pod>_<uid>.
func parsePodDir(name string) (pod, bool) {
	parts := strings.Split(name, "_")
	if len(parts) != 3 || slices.Contains(parts, "") {
		return pod{}, false
	}
	return pod{namespace: parts[0], name: parts[1], uid: parts[2]}, true
}
