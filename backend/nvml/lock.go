package nvml

import (
	"sync/atomic"
	"time"
)

// A callLock keeps a kind of driver call from overlapping itself. The call that holds it may
// hang for ever, so nobody waits for one holder longer than a limit.
type callLock struct {
	token     chan struct{}
	heldSince atomic.Pointer[time.Time]
	limit     time.Duration
}

func newCallLock(limit time.Duration) *callLock {
	return &callLock{token: make(chan struct{}, 1), limit: limit}
}

// run calls f under the lock, and reports whether it did. The limit counts from when the
// present holder got the lock. So a queue of healthy calls never times out, and a hung call
// is waited for only once.
func (l *callLock) run(f func()) bool {
	for {
		holder := l.heldSince.Load()
		wait := l.limit
		if holder != nil {
			wait -= time.Since(*holder)
		}
		select {
		case l.token <- struct{}{}:
			l.heldSince.Store(new(time.Now()))
			defer l.release()
			f()
			return true
		case <-time.After(wait):
			if holder != nil && holder == l.heldSince.Load() {
				return false
			}
		}
	}
}

func (l *callLock) release() {
	l.heldSince.Store(nil)
	<-l.token
}
