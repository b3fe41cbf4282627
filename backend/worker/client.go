package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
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
	// Cautious starts no worker that might stick beside one that is stuck already.
	Cautious bool
	Log      *slog.Logger

	current, leaving *process
}

// Read takes a snapshot, and returns by the deadline whatever the driver does. The devices
// are in slot order. The caller passes the records of its last call and how many GPUs it
// expects, and calls Reap when it is done with the snapshot.
func (c *Client) Read(ctx context.Context, req backend.Request, records []Record, expect int) (backend.Snapshot, []Record) {
	records = alive(records)
	if c.current == nil {
		if len(records) >= maxStuck {
			var pids []int
			for _, r := range records {
				pids = append(pids, r.PID)
			}
			return down(backend.Faultf(backend.Timeout, "not tried, because workers %v are still stuck in the driver", pids)), records
		}
		var err error
		if c.current, err = start(); err != nil {
			return down(backend.Faultf(backend.Unknown, "cannot start the worker: %v", err)), records
		}
	}

	p := c.current
	snapshot, err := c.exchange(ctx, p, order{Target: c.Source, Request: req, Avoid: records})
	if err != nil {
		snapshot = c.brokenOff(p, snapshot, err)
		p.kill()
	}
	// A dropped connection shows on whichever GPU is read next, but concerns them all.
	for _, dev := range snapshot.Devices {
		if !dev.Up() && dev.Fault.Reason == backend.EngineUnreachable {
			snapshot = down(dev.Fault)
		}
	}

	degraded := len(snapshot.Devices) < expect || snapshot.Degraded()
	if !c.KeepOpen || err != nil || snapshot.Fault != nil || (degraded && time.Since(p.started) > reopenAfter) {
		c.dismiss()
		records = append(records, p.record)
	}
	return snapshot, records
}

func down(fault *backend.Fault) backend.Snapshot { return backend.Snapshot{Fault: fault} }

// exchange sends an order and gathers the reports. After an error, the GPUs that had not
// reported are down with a timeout, and are noted in the worker's record.
func (c *Client) exchange(ctx context.Context, p *process, o order) (backend.Snapshot, error) {
	begin := time.Now()
	_ = p.reportsPipe.SetReadDeadline(begin.Add(c.Timeout)) // pipes support deadlines
	_ = p.ordersPipe.SetWriteDeadline(begin.Add(c.Timeout))
	defer context.AfterFunc(ctx, func() { _ = p.reportsPipe.SetReadDeadline(begin) })()

	var first report
	if err := p.orders.Encode(o); err != nil {
		return backend.Snapshot{}, err
	}
	if err := p.reports.Decode(&first); err != nil || first.Driver == nil {
		return down(first.Fault), err
	}

	s := backend.Snapshot{Driver: *first.Driver, Devices: make([]backend.Device, first.Driver.Count)}
	silent := backend.Faultf(backend.Timeout, "no answer within %v", c.Timeout)
	for slot := range s.Devices {
		s.Devices[slot].Index, s.Devices[slot].Fault = slot, silent
	}
	var err error
	for waiting := len(s.Devices); waiting > 0 && err == nil; {
		var r report
		switch err = p.reports.Decode(&r); {
		case err != nil:
		case r.Identity != nil:
			s.Devices[r.Slot].Identity, s.Startup = *r.Identity, time.Since(begin)
		case r.Device != nil:
			s.Devices[r.Slot] = *r.Device
			waiting--
		}
	}
	p.record.Count = len(s.Devices)
	for slot := range s.Devices {
		if s.Devices[slot].Fault == silent {
			p.record.GPUs = append(p.record.GPUs, HungGPU{Slot: slot, UUID: s.Devices[slot].UUID})
		}
	}
	return s, err
}

// brokenOff returns what is left of a snapshot whose worker timed out or died. Nothing is
// trusted from one that died: its memory may have been corrupt before.
func (c *Client) brokenOff(p *process, partial backend.Snapshot, err error) backend.Snapshot {
	if errors.Is(err, os.ErrDeadlineExceeded) {
		if len(partial.Devices) == 0 {
			return down(backend.Faultf(backend.Timeout, "no answer within %v", c.Timeout))
		}
		return partial
	}
	status, output := p.lastWords()
	c.Log.Debug("the worker died", "status", status, "output", output)
	if line, _, _ := strings.Cut(strings.TrimSpace(output), "\n"); line != "" {
		status = fmt.Sprintf("%s, %.200q", status, line)
	}
	return down(backend.Faultf(backend.Crashed, "the worker died inside the driver library (%s)", status))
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

// Close ends a worker that was kept open.
func (c *Client) Close() {
	if c.current != nil {
		c.dismiss()
	}
	c.Reap()
}
