package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

const (
	// exitWait is how long a worker gets to release the driver before it is killed.
	exitWait = 2 * time.Second
	// reopenAfter paces new workers under KeepOpen while a GPU is down. Only a fresh start
	// finds a GPU that came back, but each one interrupts the profiling of the others.
	reopenAfter = time.Minute
)

// A Client takes snapshots through workers.
type Client struct {
	Source  Target
	Timeout time.Duration
	// KeepOpen keeps a healthy worker for the next snapshot.
	KeepOpen bool
	// Cautious starts no worker that might stick beside one that is stuck already. It is
	// for callers that save no records, and looks for such workers in /proc.
	Cautious bool
	Log      *slog.Logger

	spare, current, leaving *process
}

// Prepare starts a worker ahead of Start, so that it loads while the caller finds its records.
// Until it has an order, a worker touches no driver and so cannot stick.
func (c *Client) Prepare() {
	if c.current == nil && c.spare == nil {
		c.spare, _ = start() // Start tries again, and reports the error
	}
}

// Read takes a snapshot, and returns by the deadline whatever the driver does. The devices
// are in slot order. The caller passes the records of its last call and how many GPUs it
// expects, and calls Reap when it is done with the snapshot.
func (c *Client) Read(ctx context.Context, req backend.Request, records []Record, expect int) (backend.Snapshot, []Record) {
	return c.Start(ctx, req, records, expect)()
}

// Start is Read for a caller that has other work. It returns once the worker has its order.
// The caller must call wait before it uses the Client again.
func (c *Client) Start(ctx context.Context, req backend.Request, records []Record, expect int) (wait func() (backend.Snapshot, []Record)) {
	r := &round{req: req, records: records, expect: expect}
	c.order(r)
	done := make(chan struct{})
	go func() {
		defer close(done)
		if stale := c.collect(ctx, r); stale && ctx.Err() == nil {
			c.Log.Debug("the run was paused, so it reads the GPUs again")
			c.Reap()
			r = &round{req: req, records: r.records, expect: expect}
			c.order(r)
			c.collect(ctx, r)
		}
	}()
	return func() (backend.Snapshot, []Record) {
		<-done
		return r.Snapshot, r.records
	}
}

// A round is one order and what comes of it.
type round struct {
	gathering
	req     backend.Request
	records []Record
	expect  int
	// begin is when the order was sent, on the boot clock, and err why that failed.
	begin time.Duration
	err   error
}

// order sends the order, or sets the round's fault if there is no worker to take it.
func (c *Client) order(r *round) {
	r.hungBefore = recentlyHung(r.records, host.Uptime())
	if r.records = alive(r.records); c.current == nil {
		if r.Fault = c.mayStart(r.records); r.Fault != nil {
			return
		}
		var err error
		if c.current, c.spare = c.spare, nil; c.current == nil {
			c.current, err = start()
		}
		if err != nil {
			r.Fault = backend.Faultf(backend.Unknown, "cannot start the worker: %v", err)
			return
		}
	}
	r.begin = host.Uptime()
	r.err = c.current.send(&order{Target: c.Source, Request: r.req, Avoid: r.records}, c.Timeout)
}

// collect completes a round, and reports whether it took so long that this process was paused in it.
func (c *Client) collect(ctx context.Context, r *round) (stale bool) {
	p := c.current
	if p == nil {
		return false
	}
	if r.err == nil {
		r.err = r.run(ctx, p.reportsPipe, r.begin, c.Timeout)
	}
	took := host.Uptime() - r.begin
	stale, p.record.Count = took > c.Timeout, len(r.Devices)
	if errors.Is(r.err, os.ErrDeadlineExceeded) {
		stale = took > 2*c.Timeout+time.Second
		p.record.GPUs, p.record.Awaited = r.giveUp(&r.req, c.Timeout), r.begin
		if r.cutShort {
			p.record.Awaited = r.hungBefore[len(r.hungBefore)-1].Awaited
		}
		if ctx.Err() != nil {
			p.record.Awaited = 0 // interrupted, which is no GPU's fault
		}
	} else if r.err != nil {
		r.Snapshot = backend.Snapshot{Fault: c.crash(p)} // its memory may have been corrupt before
	}
	if r.err != nil {
		p.kill()
	}
	explain(&r.Snapshot, append(slices.Clip(r.records), p.record))

	degraded := len(r.Devices) < r.expect || r.Degraded()
	if !c.KeepOpen || r.err != nil || r.Fault != nil || (degraded && time.Since(p.started) > reopenAfter) {
		c.dismiss()
		r.records = append(r.records, p.record)
	}
	return stale
}

// crash describes a worker that broke off.
func (c *Client) crash(p *process) *backend.Fault {
	status, output := p.lastWords()
	c.Log.Debug("the worker died", "status", status, "output", output)
	if line, _, _ := strings.Cut(strings.TrimSpace(output), "\n"); line != "" {
		status = fmt.Sprintf("%s, %.200q", status, line)
	}
	return backend.Faultf(backend.Crashed, "the worker died inside the driver library (%s)", status)
}

func (c *Client) dismiss() {
	c.current.dismiss()
	c.current, c.leaving = nil, c.current
}

// Reap waits briefly for a dismissed worker, and kills it if it hangs in the driver's shutdown.
func (c *Client) Reap() {
	p := c.leaving
	if c.leaving = nil; p == nil || p.killed {
		return
	}
	if !p.wait(min(exitWait, c.Timeout)) {
		c.Log.Debug("the worker hangs in shutdown", "pid", p.record.PID)
		p.kill()
	}
}

// Close ends a worker that was kept open, or prepared and never used.
func (c *Client) Close() {
	if c.current, c.spare = cmp.Or(c.current, c.spare), nil; c.current != nil {
		c.dismiss()
	}
	c.Reap()
}
