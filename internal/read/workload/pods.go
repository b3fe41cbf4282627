package workload

import (
	"os"
	"path"
	"strings"

	"gpu-textfile-collector/internal/read/host"
)

const (
	linkFolder    = "/var/log/containers"
	podLogsFolder = "/var/log/pods"
	// longestLink is the length of a link name that kubelet may have cut.
	longestLink = 255
)

// KubeletFolders returns the folders that pods' names are read from.
func KubeletFolders() []string { return []string{linkFolder, podLogsFolder} }

// A pod is what kubelet's log paths say of a container.
type pod struct {
	namespace, name, uid, container string
}

// A PodName is how people know a pod.
type PodName struct{ Namespace, Name string }

// PodNames returns, by UID, the pods that kubelet keeps logs for. Some may have ended.
func PodNames(root host.Root) (map[string]PodName, error) {
	p := (&Resolver{root: root}).newPass()
	names := make(map[string]PodName, len(p.podFolders()))
	for uid, folder := range p.podFolders() {
		names[uid] = PodName{Clean(folder.namespace), Clean(folder.name)}
	}
	return names, p.faults["pod names"]
}

// A link is one entry of kubelet's folder of log links.
type link struct {
	pod
	// id is the container's id, or as much of it as the link's name had room for.
	id string
	// logs is the folder that holds all pods' logs.
	logs string
}

// parseLink reads <pod>_<namespace>_<container>-<id>.log and its target,
// <logs>/<namespace>_<pod>_<uid>/<container>/<n>.log. Only the target is never cut.
func parseLink(name, target string) (l link, ok bool) {
	containerFolder := path.Dir(target)
	folder := path.Dir(containerFolder)
	if l.pod, ok = parsePodFolder(path.Base(folder)); !ok {
		return link{}, false
	}
	l.container, l.logs = path.Base(containerFolder), path.Dir(folder)
	name, ok = strings.CutSuffix(name, ".log")
	prefix := l.name + "_" + l.namespace + "_" + l.container + "-"
	if id, whole := strings.CutPrefix(name, prefix); whole {
		l.id = id
	} else if !strings.HasPrefix(prefix, name) {
		return link{}, false
	}
	return l, ok && len(l.id) <= 64 && isHex(l.id)
}

func parsePodFolder(name string) (pod, bool) {
	parts := strings.Split(name, "_")
	if len(parts) != 3 || parts[0] == "" || parts[1] == "" || parts[2] == "" {
		return pod{}, false
	}
	return pod{namespace: parts[0], name: parts[1], uid: parts[2]}, true
}

// links indexes the link folder. Only the links that are asked for are read, except for
// those whose name may have lost the id.
type links struct {
	byID   map[string]*lazyLink
	cut    map[string][]link // by pod UID
	sample *lazyLink
}

type lazyLink struct {
	name     string
	link     link
	read, ok bool
}

func (p *pass) readLinks() links {
	names, err := host.Names(p.root.Path(linkFolder))
	p.check("pod names", err)
	index := links{byID: make(map[string]*lazyLink, len(names)), cut: map[string][]link{}}
	for _, name := range names {
		index.sample = &lazyLink{name: name}
		stem := strings.TrimSuffix(name, ".log")
		if len(stem) > 64 {
			index.byID[stem[len(stem)-64:]] = index.sample
		}
		if len(name) >= longestLink {
			if l, ok := p.readLink(index.sample); ok {
				index.cut[l.uid] = append(index.cut[l.uid], l)
			}
		}
	}
	return index
}

func (p *pass) readLink(l *lazyLink) (link, bool) {
	if l == nil {
		return link{}, false
	}
	if !l.read {
		l.read = true
		if target, err := os.Readlink(p.root.Path(linkFolder, l.name)); err == nil {
			l.link, l.ok = parseLink(l.name, target)
		}
	}
	return l.link, l.ok
}

// findPod looks a container up in kubelet's log paths. Either id may be empty.
func (p *pass) findPod(uid, containerID string) (pod, bool) {
	if containerID != "" {
		if l, ok := p.readLink(p.links().byID[containerID]); ok {
			return l.pod, true
		}
		if found, ok := longestMatch(p.links().cut[uid], containerID); ok {
			return found, true
		}
	}
	if uid == "" {
		return pod{}, false
	}
	folder := p.podFolders()[uid]
	if folder == nil {
		return pod{}, false
	}
	found := folder.pod
	if containerID != "" {
		if folder.containers == nil {
			var err error
			folder.containers, err = host.Names(folder.path)
			p.check("pod names", err)
		}
		if len(folder.containers) == 1 {
			found.container = folder.containers[0]
		}
	}
	return found, true
}

// longestMatch picks the cut link that has most of the id. A tie names only the pod.
func longestMatch(candidates []link, id string) (found pod, ok bool) {
	longest := -1
	for _, l := range candidates {
		switch {
		case !strings.HasPrefix(id, l.id):
		case len(l.id) > longest:
			found, longest = l.pod, len(l.id)
		case len(l.id) == longest && l.container != found.container:
			found.container = ""
		}
	}
	return found, longest >= 0
}

// A podFolder holds a pod's logs. It exists before any link does.
type podFolder struct {
	pod
	path       string
	containers []string
}

func (p *pass) readPodFolders() map[string]*podFolder {
	dirs := []string{podLogsFolder}
	if l, ok := p.readLink(p.links().sample); ok && l.logs != podLogsFolder && path.IsAbs(l.logs) {
		dirs = append(dirs, l.logs) // podLogsDir was moved
	}
	folders := map[string]*podFolder{}
	for _, dir := range dirs {
		names, err := host.Names(p.root.Path(dir))
		p.check("pod names", err)
		for _, name := range names {
			if found, ok := parsePodFolder(name); ok {
				folders[found.uid] = &podFolder{pod: found, path: p.root.Path(dir, name)}
			}
		}
	}
	return folders
}
