package worker

import (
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
	// reopenAfter is the time between new workers under KeepOpen while a GPU is down. Only a fresh start
	// finds a GPU that came back, but each one interrupts the profiling of the others.
	reopenAfter = time.Minute
)

// A Client takes snapshots through workers.
type Client struct {
	Source  Target
	Timeout time.Duration
	// KeepOpen keeps a healthy worker for the next snapshot, unless Release is called.
	KeepOpen bool
	// Cautious starts no worker that might get stuck beside one that is stuck already. It is
	// for callers that save no records, and looks for such workers in /proc.
	Cautious bool
	Log      *slog.Logger

	// current takes the next order. leaving has been told to exit, and is not reaped yet.
	current, leaving *process
}

// Prepare starts a worker ahead of Start, so that it loads while the caller finds its records.
// Until it has an order, a worker touches no driver and so cannot get stuck.
func (c *Client) Prepare() {
	if c.current == nil {
		c.current, _ = start() // Start tries again, and reports the error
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
		paused := c.collect(ctx, r)
		if paused && ctx.Err() == nil {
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

// A round is one order and its result.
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
	previous := r.records
	r.hungBefore = recentlyHung(previous, host.Uptime())
	r.records = alive(previous)
	if c.current == nil || !c.current.hasDriver {
		r.Fault = c.mayStart(r.records)
	}
	if r.Fault == nil && c.current == nil {
		var err error
		c.current, err = start()
		if err != nil {
			r.Fault = backend.Faultf(backend.Unknown, "cannot start the worker: %v", err)
		}
	}
	if r.Fault != nil {
		return
	}
	r.begin = host.Uptime()
	r.err = c.current.send(&order{
		Target:   c.Source,
		Request:  r.req,
		Previous: previous,
		Stuck:    r.records,
		LockWait: min(backend.DefaultLockWait, c.Timeout/4),
	}, c.Timeout)
}

// collect completes a round, and reports whether it took so long that this process was paused in it.
func (c *Client) collect(ctx context.Context, r *round) (paused bool) {
	if r.Fault != nil {
		return false
	}
	p := c.current
	if r.err == nil {
		r.err = r.run(ctx, p.reports, r.begin, c.Timeout)
	}
	took := host.Uptime() - r.begin
	paused = took > c.Timeout
	p.record.Count = len(r.Devices)
	if errors.Is(r.err, os.ErrDeadlineExceeded) {
		paused = took > 2*c.Timeout+time.Second
		p.record.GPUs = r.giveUp(&r.req, c.Timeout)
		p.record.Awaited = r.lastFullWait(ctx)
	} else if r.err != nil {
		r.Snapshot = backend.Snapshot{Fault: c.crash(p)} // its memory may have been corrupt before
	}
	if r.err != nil {
		p.kill()
	}
	explain(&r.Snapshot, append(slices.Clip(r.records), p.record))

	broken := r.err != nil || r.Fault != nil
	degraded := len(r.Devices) < r.expect || r.Degraded()
	dueToReopen := degraded && time.Since(p.started) > reopenAfter
	if !c.KeepOpen || broken || dueToReopen {
		r.records = c.Release(r.records)
	}
	return paused
}

// lastFullWait returns when the GPUs that did not finish last got the whole timeout.
func (r *round) lastFullWait(ctx context.Context) time.Duration {
	switch {
	case ctx.Err() != nil:
		return 0 // interrupted, which is no GPU's fault
	case r.cutShort:
		return r.hungBefore[len(r.hungBefore)-1].Awaited
	default:
		return r.begin
	}
}

// crash describes a worker that exited during a round.
func (c *Client) crash(p *process) *backend.Fault {
	status, output := p.exitReport()
	c.Log.Debug("the worker died", "status", status, "output", output)
	if line, _, _ := strings.Cut(strings.TrimSpace(output), "\n"); line != "" {
		status = fmt.Sprintf("%s, %.200q", status, line)
	}
	return backend.Faultf(backend.Crashed, "the worker died inside the driver library (%s)", status)
}

// Release tells a worker that was kept open to close the driver and exit. It returns the records
// with that worker's added. The caller then calls Reap.
func (c *Client) Release(records []Record) []Record {
	if c.current == nil {
		return records
	}
	c.current.dismiss()
	c.leaving = c.current
	c.current = nil
	return append(slices.Clip(records), c.leaving.record)
}

// Reap waits briefly for a dismissed worker, and kills it if it hangs in the driver's shutdown.
func (c *Client) Reap() {
	p := c.leaving
	c.leaving = nil
	if p == nil || p.killed {
		return
	}
	if !p.wait(min(exitWait, c.Timeout)) {
		c.Log.Debug("the worker hangs in shutdown", "pid", p.record.PID)
		p.kill()
	}
}

// Close ends a worker that was kept open, or prepared and never used.
func (c *Client) Close() {
	c.Release(nil)
	c.Reap()
}
