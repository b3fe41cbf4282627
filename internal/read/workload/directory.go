package workload

import (
	"errors"
	"os/user"
	"slices"
	"time"
)

// maxLookups bounds the threads that a dead directory service can hold.
const maxLookups = 32

// A directory asks for user names in the background, because NSS cannot be cancelled and
// may wait on a dead LDAP server. An answer that comes late serves a later cycle.
type directory struct {
	lookup  func(uid string) (name string, err error)
	asked   map[string]bool
	answers chan answer
}

type answer struct {
	uid, name string
	err       error
}

func newDirectory() *directory {
	return &directory{lookup: systemUser, asked: map[string]bool{}, answers: make(chan answer, maxLookups)}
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
					name, err := d.lookup(uid)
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
