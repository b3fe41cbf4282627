package workload

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"gpu-textfile-collector/internal/read/host"
)

const (
	dockerConfigLimit = 4 * host.MiB
	podmanStoreLimit  = 32 * host.MiB
)

// dockerDaemon holds the fields that are needed from daemon.json.
type dockerDaemon struct {
	DataRoot string `json:"data-root"`
}

// dockerContainer holds the fields that are needed from config.v2.json. The file also has the
// container's environment, which is not decoded.
type dockerContainer struct{ Name string }

// podmanStore holds the fields that are needed from containers.json and volatile-containers.json.
type podmanStore []struct {
	ID    string   `json:"id"`
	Names []string `json:"names"`
}

// containerName returns the name that root's Docker or Podman gave a container, or "".
func (p *pass) containerName(id string) string {
	name, read := p.containerNames[id]
	if read {
		return name
	}
	var c dockerContainer
	for _, dataRoot := range p.dockerRoots() {
		if c.Name == "" {
			p.check("container names", host.ReadJSON(p.root.Path(dataRoot, "containers", id, "config.v2.json"), dockerConfigLimit, &c))
		}
	}
	name = strings.TrimPrefix(c.Name, "/")
	if name == "" {
		name = p.podmanNames()[id]
	}
	p.containerNames[id] = name
	return name
}

// readDockerRoots returns the data directories of Docker from a package and from snap.
func (p *pass) readDockerRoots() []string {
	return []string{
		cmp.Or(p.readDataRoot("etc/docker/daemon.json"), "/var/lib/docker"),
		cmp.Or(p.readDataRoot("var/snap/docker/current/config/daemon.json"), "/var/snap/docker/common/var-lib-docker"),
	}
}

func (p *pass) readDataRoot(daemonFile string) string {
	path := p.root.Path(daemonFile)
	data, err := host.ReadFile(path, dockerConfigLimit)
	// Docker accepts an empty file, and a byte order mark.
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if !p.check("container names", err) || len(data) == 0 {
		return ""
	}
	var daemon dockerDaemon
	if err := host.DecodeJSON(data, &daemon); err != nil {
		p.check("container names", fmt.Errorf("read %s: %w", path, err))
	}
	return daemon.DataRoot
}

func (p *pass) readPodmanNames() map[string]string {
	names := map[string]string{}
	for _, storage := range []string{"var/lib/containers/storage", "run/containers/storage"} {
		dirs, err := host.Names(p.root.Path(storage))
		p.check("container names", err)
		for _, dir := range dirs {
			if !strings.HasSuffix(dir, "-containers") {
				continue
			}
			for _, file := range []string{"containers.json", "volatile-containers.json"} {
				var store podmanStore
				p.check("container names", host.ReadJSON(p.root.Path(storage, dir, file), podmanStoreLimit, &store))
				for _, c := range store {
					names[c.ID] = cmp.Or(c.Names...)
				}
			}
		}
	}
	return names
}
