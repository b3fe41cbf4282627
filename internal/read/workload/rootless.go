package workload

import (
	"cmp"
	"os/user"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
)

// These limits are low, because any user can write such a file.
const (
	homeFileLimit = host.MiB
	homeItemLimit = 10_000
)

// rootlessName returns the name that a user's own Docker or Podman gave a container. final is false
// if the look-up should be retried in the next cycle.
//
// A home may be on a hung mount, so it is read once for each process, and by one goroutine at a
// time. A broken file in a home is the user's concern, and is never reported as a fault.
func (p *pass) rootlessName(uid, id string) (name string, final bool) {
	key := uid + "/" + id
	if name, read := p.containerNames[key]; read || p.homeHung {
		return name, read
	}
	if _, hung := p.homesInUse.LoadOrStore(uid, true); hung {
		return "", true
	}
	var found string
	podman := p.rootlessPodman[uid]
	begin := time.Now()
	// All reads share one timeout, so that a user cannot multiply it by starting more containers.
	finished := finishesWithin(readTimeout-p.timeInHomes, func() {
		defer p.homesInUse.Delete(uid)
		found, podman = nameInHome(p.root, uid, id, podman)
	})
	p.timeInHomes += time.Since(begin)
	if finished {
		name = found
		p.rootlessPodman[uid] = podman
	} else {
		p.homeHung = true
	}
	p.containerNames[key] = name
	return name, true
}

// nameInHome looks for a container's name in its user's home. podman caches the names in the user's
// Podman store: it is nil until the store has been read, and is returned for the next call.
func nameInHome(root host.Root, uid, id string, podman map[string]string) (string, map[string]string) {
	home := homeOf(root, uid)
	if home == "" {
		return "", podman
	}
	var daemon dockerDaemon
	var c dockerContainer
	readJSONOwnedBy(root.Path(home, ".config/docker/daemon.json"), uid, &daemon)
	readJSONOwnedBy(root.Path(cmp.Or(daemon.DataRoot, home+"/.local/share/docker"), "containers", id, "config.v2.json"), uid, &c)
	if c.Name == "" && podman == nil {
		podman = map[string]string{}
		for _, file := range []string{"containers.json", "volatile-containers.json"} {
			var store podmanStore
			readJSONOwnedBy(root.Path(home, ".local/share/containers/storage/overlay-containers", file), uid, &store)
			for _, c := range store {
				podman[c.ID] = cmp.Or(c.Names...)
			}
		}
	}
	return cmp.Or(strings.TrimPrefix(c.Name, "/"), podman[id]), podman
}

func homeOf(root host.Root, uid string) string {
	if root != "/" {
		users, _ := readPasswd(root) // nameUsers reports the error
		return users[uid].HomeDir
	}
	if u, err := user.LookupId(uid); err == nil {
		return u.HomeDir
	}
	return ""
}

// readJSONOwnedBy decodes a regular file that the user owns. It leaves v unchanged for any other file.
// The user controls where the path leads, so the owner is checked before the file is opened for reading.
func readJSONOwnedBy(path, uid string, v any) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG || strconv.Itoa(int(stat.Uid)) != uid {
		return
	}
	data, err := host.ReadFile("/proc/self/fd/"+strconv.Itoa(fd), homeFileLimit)
	if err == nil && host.CheckItems(data, homeItemLimit) == nil {
		_ = host.DecodeJSON(data, v)
	}
}
