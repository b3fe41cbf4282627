package workload

import (
	"os"
	"path"
	"strings"

	"gpu-textfile-collector/internal/read/host"
)

// A link is kubelet's symbolic link to one container's log.
type link struct {
	pod
	// id is the container's id, or its start if the link's name was truncated.
	id string
	// logsDir is the directory that holds the logs of all pods.
	logsDir string
}

// parseLink reads <pod>_<namespace>_<container>-<id>.log and its target,
// <logs>/<namespace>_<pod>_<uid>/<container>/<n>.log. The name may be truncated, but the target is not.
func parseLink(name, target string) (link, bool) {
	containerDir := path.Dir(target)
	dirOfPod := path.Dir(containerDir)
	found, isPodDir := parsePodDir(path.Base(dirOfPod))
	stem, isLog := strings.CutSuffix(name, ".log")
	if !isPodDir || !isLog {
		return link{}, false
	}
	found.container = path.Base(containerDir)
	l := link{pod: found, logsDir: path.Dir(dirOfPod)}

	prefix := l.name + "_" + l.namespace + "_" + l.container + "-"
	if id, hasPrefix := strings.CutPrefix(stem, prefix); hasPrefix {
		l.id = id
	} else if !strings.HasPrefix(prefix, stem) {
		return link{}, false
	}
	return l, len(l.id) <= containerIDLength && isHex(l.id)
}

// A linkIndex finds the link of a container.
type linkIndex struct {
	// nameByID has the links' names by their last characters, which are normally the container's id.
	nameByID map[string]string
	// truncated has the links whose names may lack some or all of the id, by pod UID.
	truncated map[string][]link
	// anyName is the name of one link, or "" if there is none.
	anyName string
}

func (p *pass) readLinks() linkIndex {
	names, err := host.Names(p.root.Path(linkDir))
	p.check("pod names", err)
	index := linkIndex{nameByID: make(map[string]string, len(names)), truncated: map[string][]link{}}
	for _, name := range names {
		index.anyName = name
		stem := strings.TrimSuffix(name, ".log")
		if len(stem) > containerIDLength {
			index.nameByID[stem[len(stem)-containerIDLength:]] = name
		}
		if len(name) >= maxLinkName {
			if l, ok := p.readLink(name); ok {
				index.truncated[l.uid] = append(index.truncated[l.uid], l)
			}
		}
	}
	return index
}

func (p *pass) readLink(name string) (link, bool) {
	if name == "" {
		return link{}, false
	}
	target, err := os.Readlink(p.root.Path(linkDir, name))
	if err != nil {
		return link{}, false
	}
	return parseLink(name, target)
}

// longestMatch picks the truncated link that has most of the id. After a tie between two
// containers, only the pod is named.
func longestMatch(candidates []link, id string) (found pod, ok bool) {
	longest := -1
	for _, l := range candidates {
		switch {
		case !strings.HasPrefix(id, l.id):
		case len(l.id) > longest:
			found = l.pod
			longest = len(l.id)
		case len(l.id) == longest && l.container != found.container:
			found.container = ""
		}
	}
	return found, longest >= 0
}
