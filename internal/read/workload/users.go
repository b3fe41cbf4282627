package workload

import (
	"cmp"
	"maps"
	"os/user"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	// userTimeout is how long a cycle waits for the name service, for all users together.
	userTimeout = 200 * time.Millisecond
	// slowUserTimeout is for a service that is slow but works. Under the timer each cycle is a new
	// process, so a late answer is lost, and without a longer wait the name would never arrive.
	slowUserTimeout = 2 * time.Second
	passwdLimit     = 32 * host.MiB
)

func lacksUser(id *observed.Identity) bool { return id.Missing&observed.PartUser != 0 }

// nameUsers sets the user names of the visible processes. The uid is used until a name is found.
func (p *pass) nameUsers(visible, known map[int]observed.Identity) {
	misses := map[string]int{} // for each uid to look up: in how many cycles that has failed
	for _, id := range visible {
		if lacksUser(&id) && id.UID != "" {
			misses[id.UID] = 0
		}
	}
	names := map[string]string{}
	for _, id := range known {
		count, wanted := misses[id.UID]
		switch {
		case !wanted:
		case lacksUser(&id):
			misses[id.UID] = max(count, id.UserMisses)
		case id.User != id.UID: // another process of the user has the name already
			names[id.UID] = id.User
			delete(misses, id.UID)
		}
	}
	maps.Copy(names, p.lookUpUsers(misses))

	for pid, id := range visible {
		if lacksUser(&id) {
			name, answered := names[id.UID]
			id.User = cmp.Or(Clean(name), id.UID)
			id.UserMisses = misses[id.UID] + 1
			if answered {
				id.Missing &^= observed.PartUser
				id.UserMisses = 0
			}
		}
		if id.Kind == model.KindUser {
			id.Workload = id.User
		}
		visible[pid] = id
	}
}

func (p *pass) lookUpUsers(misses map[string]int) map[string]string {
	uids := slices.Collect(maps.Keys(misses))
	switch {
	case len(uids) == 0:
		return nil
	case p.nameService != nil:
		return p.nameService.names(uids, lookupTimeout(misses))
	default:
		return p.passwdNames(uids)
	}
}

// lookupTimeout uses the long timeout after a user's first miss, and then with exponential
// back-off, so that a dead name service slows down only a few cycles.
func lookupTimeout(misses map[string]int) time.Duration {
	for _, n := range misses {
		if n == 1 || n == 4 || n == 16 || n%64 == 63 {
			return slowUserTimeout
		}
	}
	return userTimeout
}

// passwdNames answers for every uid, with "" for one that the file does not have.
func (p *pass) passwdNames(uids []string) map[string]string {
	users, err := readPasswd(p.root)
	if !p.check("user names", err) && !host.Absent(err) {
		return nil
	}
	names := map[string]string{}
	for _, uid := range uids {
		names[uid] = users[uid].Username
	}
	return names
}

// readPasswd returns the users of the root's etc/passwd by uid.
func readPasswd(root host.Root) (map[string]user.User, error) {
	data, err := host.ReadFile(root.Path("etc/passwd"), passwdLimit)
	users := map[string]user.User{}
	for line := range strings.Lines(string(data)) {
		if fields := strings.Split(line, ":"); len(fields) == 7 && users[fields[2]].Username == "" {
			users[fields[2]] = user.User{Username: fields[0], HomeDir: fields[5]}
		}
	}
	return users, err
}
