package workload

import (
	"cmp"
	"strings"

	"gpu-textfile-collector/internal/read/host"
)

const (
	dockerConfigLimit = 4 * host.MiB
	podmanStoreLimit  = 32 * host.MiB
)

// containerName returns the name that Docker or Podman gave a container, or "".
func (p *pass) containerName(id string) string {
	name, read := p.dockerNames[id]
	if !read {
		var config struct{ Name string } // the file also holds the environment, which is left alone
		p.check("container names", host.ReadJSON(p.root.Path(p.dockerRoot(), "containers", id, "config.v2.json"), dockerConfigLimit, &config))
		name = strings.TrimPrefix(config.Name, "/")
		p.dockerNames[id] = name
	}
	if name != "" {
		return name
	}
	return p.podmanNames()[id]
}

func (p *pass) readDockerRoot() string {
	var daemon struct {
		DataRoot string `json:"data-root"`
	}
	// Docker accepts an empty file here, and does not start with a broken one.
	_ = host.ReadJSON(p.root.Path("etc/docker/daemon.json"), dockerConfigLimit, &daemon)
	return cmp.Or(daemon.DataRoot, "/var/lib/docker")
}

// readPodmanNames reads root's stores. Those of users are theirs to forge, and may be on a hung mount.
func (p *pass) readPodmanNames() map[string]string {
	names := map[string]string{}
	for _, store := range []string{"var/lib/containers/storage", "run/containers/storage"} {
		folders, err := host.Names(p.root.Path(store))
		p.check("container names", err)
		for _, folder := range folders {
			if !strings.HasSuffix(folder, "-containers") {
				continue
			}
			for _, file := range []string{"containers.json", "volatile-containers.json"} {
				var containers []struct {
					ID    string   `json:"id"`
					Names []string `json:"names"`
				}
				p.check("container names", host.ReadJSON(p.root.Path(store, folder, file), podmanStoreLimit, &containers))
				for _, c := range containers {
					names[c.ID] = cmp.Or(c.Names...)
				}
			}
		}
	}
	return names
}
