package worker

import (
	"io"
	"slices"
	"sync"
	"time"
)

// holdBack is longer than a usual snapshot, which thus wakes the parent only once.
const holdBack = 50 * time.Millisecond

// An outbox collects reports, and sends them when it is flushed or has held one back for long enough.
type outbox struct {
	to    io.Writer
	mutex sync.Mutex
	held  []report
	timer *time.Timer
	buf   []byte
}

// send takes over all that the report points to.
func (o *outbox) send(r report) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.held) == 0 {
		o.timer = time.AfterFunc(holdBack, o.flush)
	}
	outdated := func(old report) bool { return old.Device != nil && old.Slot == r.Slot }
	o.held = append(slices.DeleteFunc(o.held, outdated), r)
}

func (o *outbox) flush() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.held) == 0 {
		return
	}
	o.timer.Stop()
	for i := range o.held {
		o.buf = appendMessage(o.buf, &o.held[i])
	}
	_, _ = o.to.Write(o.buf) // if the parent has hung up, the next read ends the worker
	o.held, o.buf = nil, o.buf[:0]
}
