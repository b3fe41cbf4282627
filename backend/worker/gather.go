package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// grace is the extra time, after all other GPUs are done, for a GPU that hung last time.
const grace = 500 * time.Millisecond

var errGarbled = errors.New("garbled message")

// A stage is how far the worker has come with a GPU.
type stage uint8

const (
	unread  stage = iota
	partial       // only the calls that lock all GPUs are left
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
func (g *gathering) run(ctx context.Context, reports *reportReader, begin, timeout time.Duration) error {
	endRound := reports.begin(ctx, timeout)
	defer endRound()
	first, err := reports.next()
	if err != nil || first.Driver == nil {
		g.Fault = first.Fault
		return err
	}
	if first.Driver.Count < 0 || first.Driver.Count > backend.MaxGPUs {
		return errGarbled
	}
	g.Driver = *first.Driver
	g.Devices = make([]backend.Device, g.Driver.Count)
	g.stages = make([]stage, g.Driver.Count)
	for slot := range g.Devices {
		g.Devices[slot].Index = slot
	}

	for slices.ContainsFunc(g.stages, func(s stage) bool { return s != finished }) {
		r, err := reports.next()
		switch {
		case err != nil:
			return err
		case r.Slot < 0 || r.Slot >= len(g.Devices):
			return errGarbled
		case r.Identity != nil:
			g.Devices[r.Slot].Identity = *r.Identity
			g.noteIdentified(r.Slot, r.At-begin)
		case r.Device != nil:
			g.Devices[r.Slot] = *r.Device
			g.stages[r.Slot] = finished
			if r.Partial {
				g.stages[r.Slot] = partial
			}
		}
		if reports.left > grace && g.onlyHungAreLeft() {
			reports.left = grace
			g.cutShort = true
		}
	}
	return nil
}

// noteIdentified extends the start-up time, unless the GPU waited for the others because it hung before.
func (g *gathering) noteIdentified(slot int, after time.Duration) {
	if find(g.hungBefore, hungInSlot(slot, len(g.stages))) < 0 {
		g.Startup = after
	}
}

// onlyHungAreLeft reports whether some GPU has answered, and all unfinished ones hung last time too.
func (g *gathering) onlyHungAreLeft() bool {
	if len(g.hungBefore) == 0 {
		return false
	}
	anyAnswered := false
	for slot, reached := range g.stages {
		sameGPU := hungInSlot(slot, len(g.stages))
		if uuid := g.Devices[slot].UUID; uuid != "" {
			sameGPU = hungWithUUID(uuid)
		}
		hungItself := find(g.hungBefore, sameGPU) >= 0
		blockedAgain := reached == partial && stuckInGlobalCalls(g.hungBefore)
		if reached != finished && !hungItself && !blockedAgain {
			return false
		}
		if reached != unread && g.Devices[slot].Up() {
			anyAnswered = true
		}
	}
	return anyAnswered
}

// giveUp completes the GPUs that did not finish, and returns them.
func (g *gathering) giveUp(req *backend.Request, timeout time.Duration) (hung []HungGPU) {
	noAnswer := backend.Faultf(backend.Timeout, "no answer within %v", timeout)
	if g.cutShort {
		noAnswer = backend.Faultf(backend.Timeout, "no answer, as in the cycle before")
	}
	if g.stages == nil {
		g.Fault = noAnswer
	}
	for slot, reached := range g.stages {
		if reached != finished {
			hung = append(hung, HungGPU{Slot: slot, UUID: g.Devices[slot].UUID, InLists: reached == partial})
		}
	}
	// Several GPUs may wait for one lock. A single one, whose neighbours got through, hangs itself.
	if len(hung) == 1 && len(g.stages) > 1 {
		hung[0].InLists = false
	}
	for _, h := range hung {
		if dev := &g.Devices[h.Slot]; h.InLists {
			dev.FailRest(req)
		} else {
			*dev = backend.Device{Identity: dev.Identity, Fault: noAnswer}
		}
	}
	return hung
}
