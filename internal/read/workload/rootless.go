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

// These are low, since any user can write such a file.
const (
	homeFileLimit = host.MiB
	homeItemLimit = 10_000
)

// rootlessName returns the name that a user's own Docker or Podman gave a container, and whether
// that is the last word. A home may be on a hung mount, so it is tried once for a process, and
// by one reader at a time. What is wrong in there is the user's business, and never a fault.
func (p *pass) rootlessName(uid, id string) (name string, final bool) {
	key := uid + "/" + id
	if name, read := p.containerNames[key]; read || p.homeHung {
		return name, read
	}
	if _, hung := p.homesInUse.LoadOrStore(uid, true); hung {
		return "", true
	}
	var found string
	podman, begin := p.usersPodman[uid], time.Now()
	// All homes together get the time, or a user could multiply it by starting containers.
	if p.homeHung = !within(stuckAfter-p.inHomes, func() {
		defer p.homesInUse.Delete(uid)
		found, podman = nameInHome(p.root, uid, id, podman)
	}); !p.homeHung {
		name, p.usersPodman[uid] = found, podman
	}
	p.inHomes += time.Since(begin)
	p.containerNames[key] = name
	return name, true
}

// nameInHome takes and returns the names in the user's Podman store, which are nil until it is read.
func nameInHome(root host.Root, uid, id string, podman map[string]string) (string, map[string]string) {
	home := homeOf(root, uid)
	if home == "" {
		return "", podman
	}
	var daemon dockerDaemon
	var c dockerContainer
	readUsersJSON(root.Path(home, ".config/docker/daemon.json"), uid, &daemon)
	readUsersJSON(root.Path(cmp.Or(daemon.DataRoot, home+"/.local/share/docker"), "containers", id, "config.v2.json"), uid, &c)
	if c.Name == "" && podman == nil {
		podman = map[string]string{}
		for _, file := range []string{"containers.json", "volatile-containers.json"} {
			var store podmanStore
			readUsersJSON(root.Path(home, ".local/share/containers/storage/overlay-containers", file), uid, &store)
			for _, c := range store {
				podman[c.ID] = cmp.Or(c.Names...)
			}
		}
	}
	return cmp.Or(strings.TrimPrefix(c.Name, "/"), podman[id]), podman
}

func homeOf(root host.Root, uid string) string {
	if root != "/" {
		users, _ := readPasswd(root) // nameUsers reports it
		return users[uid].HomeDir
	}
	if u, err := user.LookupId(uid); err == nil {
		return u.HomeDir
	}
	return ""
}

// readUsersJSON decodes a regular file that the user owns, and leaves v alone otherwise. The user
// decides where the path leads, so nothing is opened for reading before it is known to be theirs.
func readUsersJSON(path, uid string, v any) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err == nil && st.Mode&unix.S_IFMT == unix.S_IFREG && strconv.Itoa(int(st.Uid)) == uid {
		if data, err := host.ReadFile("/proc/self/fd/"+strconv.Itoa(fd), homeFileLimit); err == nil && host.CheckItems(data, homeItemLimit) == nil {
			_ = host.DecodeJSON(data, v)
		}
	}
}
