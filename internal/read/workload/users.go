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
	// userBudget is how long a cycle waits for the directory service, over all users.
	userBudget = 200 * time.Millisecond
	// slowUserBudget is for a service that is slow, not dead. Under the timer no late answer
	// reaches the next cycle, so a name would otherwise never come.
	slowUserBudget = 2 * time.Second
	passwdLimit    = 32 * host.MiB
)

// nameUsers names the users of the PIDs. Until there is a name, the number stands in.
func (p *pass) nameUsers(pids []int, visible, known map[int]observed.Identity) {
	misses := map[string]int{} // by the uids to ask for
	for _, pid := range pids {
		if id := visible[pid]; id.Missing&observed.PartUser != 0 && id.UID != "" {
			misses[id.UID] = 0
		}
	}
	names := map[string]string{}
	if len(misses) > 0 {
		for _, id := range known {
			if n, wanted := misses[id.UID]; wanted && id.Missing&observed.PartUser != 0 {
				misses[id.UID] = max(n, id.UserMisses)
			} else if wanted && id.User != id.UID {
				names[id.UID] = id.User
				delete(misses, id.UID)
			}
		}
	}
	if uids := slices.Collect(maps.Keys(misses)); len(uids) > 0 && p.directory != nil {
		maps.Copy(names, p.directory.names(uids, budget(misses)))
	} else if len(uids) > 0 {
		maps.Copy(names, p.passwdNames(uids))
	}

	for _, pid := range pids {
		id := visible[pid]
		if id.Missing&observed.PartUser != 0 {
			name, answered := names[id.UID]
			if id.User, id.UserMisses = cmp.Or(Clean(name), id.UID), misses[id.UID]+1; answered {
				id.Missing, id.UserMisses = id.Missing&^observed.PartUser, 0
			}
		}
		if id.Kind == model.KindUser {
			id.Workload = id.User
		}
		visible[pid] = id
	}
}

// budget is long after a user's first miss, and ever more seldom then, so that a dead service
// slows few cycles.
func budget(misses map[string]int) time.Duration {
	for _, n := range misses {
		if n == 1 || n == 4 || n == 16 || n%64 == 63 {
			return slowUserBudget
		}
	}
	return userBudget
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
