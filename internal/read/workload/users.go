package workload

import (
	"cmp"
	"errors"
	"maps"
	"os/user"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	// userBudget is how long a cycle waits for the directory service, over all users.
	userBudget = 200 * time.Millisecond
	// maxLookups bounds the threads that a dead directory service can hold.
	maxLookups  = 32
	passwdLimit = 32 * host.MiB
)

// nameUsers names the users of the processes that lack one. Until then the number stands in.
func (r *Resolver) nameUsers(p *pass, visible, known map[int]observed.Identity) {
	wanted := map[string]bool{}
	for _, id := range visible {
		if id.Missing&observed.PartUser != 0 && id.UID != "" {
			wanted[id.UID] = true
		}
	}
	names := map[string]string{}
	if len(wanted) > 0 {
		for _, id := range known {
			if id.Missing&observed.PartUser == 0 && id.User != id.UID && wanted[id.UID] {
				names[id.UID] = id.User
				delete(wanted, id.UID)
			}
		}
	}
	if uids := slices.Collect(maps.Keys(wanted)); len(uids) > 0 && r.directory != nil {
		maps.Copy(names, r.directory.names(uids, userBudget))
	} else if len(uids) > 0 {
		maps.Copy(names, p.passwdNames(uids))
	}

	for pid, id := range visible {
		if id.Missing&observed.PartUser != 0 {
			name, answered := names[id.UID]
			if id.User = cmp.Or(Clean(name), id.UID); answered {
				id.Missing &^= observed.PartUser
			}
		}
		if id.Kind == observed.KindUser {
			id.Workload = id.User
		}
		visible[pid] = id
	}
}

// passwdNames answers for every uid, with "" for one that the file does not have.
func (p *pass) passwdNames(uids []string) map[string]string {
	data, err := host.ReadFile(p.root.Path("etc/passwd"), passwdLimit)
	if !p.check("user names", err) && !host.Absent(err) {
		return nil
	}
	names := map[string]string{}
	for _, uid := range uids {
		names[uid] = ""
	}
	for line := range strings.Lines(string(data)) {
		if fields := strings.SplitN(line, ":", 4); len(fields) == 4 {
			if name, wanted := names[fields[2]]; wanted && name == "" {
				names[fields[2]] = fields[0]
			}
		}
	}
	return names
}

// A directory asks for user names in the background, because NSS cannot be cancelled and
// may wait on a dead LDAP server. An answer that comes late serves a later cycle.
type directory struct {
	asked   map[string]bool
	answers chan answer
}

type answer struct {
	uid, name string
	err       error
}

func newDirectory() *directory {
	return &directory{asked: map[string]bool{}, answers: make(chan answer, maxLookups)}
}

// systemUser returns "" for a uid that has no name.
func systemUser(uid string) (string, error) {
	u, err := user.LookupId(uid)
	if _, unknown := errors.AsType[user.UnknownUserIdError](err); unknown {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return u.Username, nil
}

// names returns the answers that come within the budget.
func (d *directory) names(uids []string, budget time.Duration) map[string]string {
	names := map[string]string{}
	deadline := time.After(budget)
	for len(uids) > 0 {
		for _, uid := range uids {
			if !d.asked[uid] && len(d.asked) < maxLookups {
				d.asked[uid] = true
				go func() {
					name, err := systemUser(uid)
					d.answers <- answer{uid, name, err}
				}()
			}
		}
		select {
		case a := <-d.answers:
			delete(d.asked, a.uid)
			uids = slices.DeleteFunc(uids, func(uid string) bool { return uid == a.uid })
			if a.err == nil {
				names[a.uid] = a.name
			}
		case <-deadline:
			return names
		}
	}
	return names
}
