package workload

import (
	"errors"
	"os/user"
	"slices"
	"time"
)

// maxLookups bounds the threads that a dead name service can block.
const maxLookups = 32

// A nameService looks up user names through NSS. It does so in the background, because NSS cannot
// be cancelled and may wait for a dead LDAP server. A late answer is used in a later cycle.
type nameService struct {
	lookup  func(uid string) (name string, err error)
	pending map[string]bool
	answers chan answer
}

type answer struct {
	uid, name string
	err       error
}

func newNameService() *nameService {
	return &nameService{lookup: systemUser, pending: map[string]bool{}, answers: make(chan answer, maxLookups)}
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

// names returns the answers that arrive within the timeout.
func (s *nameService) names(uids []string, timeout time.Duration) map[string]string {
	names := map[string]string{}
	deadline := time.After(timeout)
	for len(uids) > 0 {
		for _, uid := range uids {
			if !s.pending[uid] && len(s.pending) < maxLookups {
				s.pending[uid] = true
				go func() {
					name, err := s.lookup(uid)
					s.answers <- answer{uid, name, err}
				}()
			}
		}
		select {
		case a := <-s.answers:
			delete(s.pending, a.uid)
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
