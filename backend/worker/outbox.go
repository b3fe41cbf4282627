package worker

import (
	"io"
	"sync"
	"time"
)

// holdBack is longer than a usual snapshot, which thus wakes the parent only once.
const holdBack = 50 * time.Millisecond

// An outbox collects reports, and sends them when it is flushed or has held one back for long enough.
type outbox struct {
	to    io.Writer
	mutex sync.Mutex
	held  []byte
	timer *time.Timer
}

func (o *outbox) send(r report) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.held) == 0 {
		o.timer = time.AfterFunc(holdBack, o.flush)
	}
	o.held = appendMessage(o.held, &r)
}

func (o *outbox) flush() {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if len(o.held) > 0 {
		o.timer.Stop()
		_, _ = o.to.Write(o.held) // if the parent has hung up, the next read ends the worker
		o.held = o.held[:0]
	}
}
