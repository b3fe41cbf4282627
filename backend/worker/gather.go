package worker

import (
	"bufio"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// grace is how much longer than the others a GPU gets that hung last time.
const grace = 500 * time.Millisecond

// A stage is how far the worker has come with a GPU.
type stage uint8

const (
	unread   stage = iota
	unlisted       // all but its process lists are read
	finished
)

// A gathering puts a snapshot together from a worker's reports.
type gathering struct {
	backend.Snapshot
	stages []stage
	// hungBefore holds the records of recent workers that did not finish.
	hungBefore []Record
	// cutShort is set once only such GPUs are awaited.
	cutShort bool
}

// run reads reports until all GPUs have finished or the time is up. begin is on the boot clock.
func (g *gathering) run(ctx context.Context, pipe *os.File, begin, timeout time.Duration) error {
	defer context.AfterFunc(ctx, func() { _ = pipe.SetReadDeadline(time.Unix(0, 1)) })()
	timed := &timedReader{ctx: ctx, pipe: pipe, left: timeout, step: timeout/10 + 1}
	reports := bufio.NewReaderSize(timed, 16<<10)

	var first report
	if err := readMessage(reports, &first); err != nil || first.Driver == nil {
		g.Fault = first.Fault
		return err
	}
	if first.Driver.Count < 0 || first.Driver.Count > backend.MaxGPUs {
		return errGarbled
	}
	g.Driver, g.Devices, g.stages = *first.Driver, make([]backend.Device, first.Driver.Count), make([]stage, first.Driver.Count)
	for slot := range g.Devices {
		g.Devices[slot].Index = slot
	}
	for slices.ContainsFunc(g.stages, func(s stage) bool { return s != finished }) {
		var r report
		switch err := readMessage(reports, &r); {
		case err != nil:
			return err
		case r.Slot < 0 || r.Slot >= len(g.Devices):
			return errGarbled
		case r.Identity != nil:
			g.Devices[r.Slot].Identity, g.Startup = *r.Identity, r.At-begin
		case r.Device != nil && r.ListsFollow:
			g.Devices[r.Slot], g.stages[r.Slot] = *r.Device, unlisted
		case r.Device != nil:
			g.Devices[r.Slot], g.stages[r.Slot] = *r.Device, finished
		}
		if timed.left > grace && g.onlyHungAreLeft() {
			timed.left, g.cutShort = grace, true
		}
	}
	return nil
}

// onlyHungAreLeft reports whether readings are waiting for nothing but what hung last time.
func (g *gathering) onlyHungAreLeft() bool {
	if len(g.hungBefore) == 0 {
		return false
	}
	waiting := false
	for slot, reached := range g.stages {
		uuid := g.Devices[slot].UUID
		hung := find(g.hungBefore, func(r Record, h HungGPU) bool {
			same := (uuid != "" && h.UUID == uuid) || (uuid == "" && r.Count == len(g.stages) && h.Slot == slot)
			return (h.InLists && reached == unlisted) || (!h.InLists && same)
		})
		if reached != finished && hung < 0 {
			return false
		}
		waiting = waiting || (reached != unread && g.Devices[slot].Up())
	}
	return waiting
}

// giveUp settles the GPUs that did not finish, and returns them.
func (g *gathering) giveUp(req *backend.Request, timeout time.Duration) (hung []HungGPU) {
	silent := backend.Faultf(backend.Timeout, "no answer within %v", timeout)
	if g.cutShort {
		silent = backend.Faultf(backend.Timeout, "no answer, as in the cycle before")
	}
	if g.stages == nil {
		g.Fault = silent
	}
	for slot, reached := range g.stages {
		if reached != finished {
			hung = append(hung, HungGPU{Slot: slot, UUID: g.Devices[slot].UUID, InLists: reached == unlisted})
		}
	}
	// Several that wait for their lists may wait for one lock. A single one, whose neighbours got through, hangs itself.
	if len(hung) == 1 && len(g.stages) > 1 {
		hung[0].InLists = false
	}
	for _, h := range hung {
		if dev := &g.Devices[h.Slot]; h.InLists {
			dev.FailRest(req.Only(backend.NeedLists))
		} else {
			*dev = backend.Device{Identity: dev.Identity, Fault: silent}
		}
	}
	return hung
}

// A timedReader reads a pipe for a limited time. It waits in steps and counts no step as longer
// than it was meant to be, so a pause of this process, as by SIGSTOP, is not blamed on the driver.
type timedReader struct {
	ctx        context.Context
	pipe       *os.File
	left, step time.Duration
}

func (t *timedReader) Read(buf []byte) (int, error) {
	for t.left > 0 {
		begin, step := time.Now(), min(t.left, t.step)
		_ = t.pipe.SetReadDeadline(begin.Add(step)) // pipes support deadlines
		if t.ctx.Err() != nil {
			break
		}
		n, err := t.pipe.Read(buf)
		if t.left -= min(time.Since(begin), step); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	return 0, os.ErrDeadlineExceeded
}
