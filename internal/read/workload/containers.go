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

// dockerDaemon is what matters of daemon.json.
type dockerDaemon struct {
	DataRoot string `json:"data-root"`
}

// dockerContainer is what matters of config.v2.json. The file also holds the environment,
// which is left alone.
type dockerContainer struct{ Name string }

// podmanStore is what matters of containers.json and volatile-containers.json.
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
	if name = strings.TrimPrefix(c.Name, "/"); name == "" {
		name = p.podmanNames()[id]
	}
	p.containerNames[id] = name
	return name
}

// readDockerRoots returns the data folders of the packaged Docker and of snap's.
func (p *pass) readDockerRoots() []string {
	return []string{
		cmp.Or(p.readDataRoot("etc/docker/daemon.json"), "/var/lib/docker"),
		cmp.Or(p.readDataRoot("var/snap/docker/current/config/daemon.json"), "/var/snap/docker/common/var-lib-docker"),
	}
}

func (p *pass) readDataRoot(daemonFile string) string {
	path := p.root.Path(daemonFile)
	data, err := host.ReadFile(path, dockerConfigLimit)
	var daemon dockerDaemon
	// Docker accepts an empty file, and a byte order mark.
	if data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF"))); p.check("container names", err) && len(data) > 0 {
		if err := host.DecodeJSON(data, &daemon); err != nil {
			p.check("container names", fmt.Errorf("read %s: %w", path, err))
		}
	}
	return daemon.DataRoot
}

func (p *pass) readPodmanNames() map[string]string {
	names := map[string]string{}
	for _, storage := range []string{"var/lib/containers/storage", "run/containers/storage"} {
		folders, err := host.Names(p.root.Path(storage))
		p.check("container names", err)
		for _, folder := range folders {
			if !strings.HasSuffix(folder, "-containers") {
				continue
			}
			for _, file := range []string{"containers.json", "volatile-containers.json"} {
				var store podmanStore
				p.check("container names", host.ReadJSON(p.root.Path(storage, folder, file), podmanStoreLimit, &store))
				for _, c := range store {
					names[c.ID] = cmp.Or(c.Names...)
				}
			}
		}
	}
	return names
}
