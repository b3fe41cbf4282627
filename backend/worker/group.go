package worker

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

// A group is some GPUs that a worker reads in parallel. None starts the calls that lock all GPUs
// until every one has sent its other readings.
type group struct {
	*server
	order  *order
	driver backend.Driver

	// These count the GPUs that are still in the first step, and in either step.
	localStep, finished sync.WaitGroup
}

func (g *group) readAndReport(slot int, localStepDone func()) {
	defer localStepDone()
	dev := &backend.Device{Identity: backend.Identity{Index: slot}}
	if err := g.read(slot, dev, localStepDone); err != nil {
		dev = downDevice(dev, backend.AsFault(err))
	}
	g.send(report{Slot: slot, Device: dev})
}

func (g *group) read(slot int, dev *backend.Device, localStepDone func()) error {
	req := &g.order.Request
	stuck := g.order.Stuck
	// Even asking for the UUID may hang, so the slot decides for as long as it means the same GPU.
	if err := stuckOn(stuck, hungInSlot(slot, g.driver.Count)); err != nil {
		return err
	}
	id, idErr := g.backend.Identify(slot)
	if errors.Is(idErr, backend.ErrAsleep) {
		dev.Identity = id
		dev.Asleep = true
		return nil
	}
	if !backend.IsUUID(id.UUID) {
		return cmp.Or(idErr, errors.New("the driver gave no valid UUID"))
	}
	dev.Identity = id
	if idErr != nil && backend.AsFault(idErr).Reason != backend.ResetRequired {
		return idErr
	}
	g.send(report{Slot: slot, Identity: &id, At: host.Uptime()})
	if err := stuckOn(stuck, hungWithUUID(id.UUID)); err != nil {
		return err
	}

	dev.Reuse(req, req.SlowReadings(id.UUID, g.driver.Version))
	steps := inTwoSteps(g.backend)
	if err := cmp.Or(steps.ReadLocal(slot, req, dev), idErr, checkAnswers(dev)); err != nil {
		return err
	}
	if stuckInGlobalCalls(stuck) {
		dev.FailRest(req)
		return nil
	}
	g.send(report{Slot: slot, Device: dev, Partial: true})
	localStepDone()
	waitAtMost(&g.localStep, g.order.LockWait)
	return steps.ReadGlobal(slot, req, dev)
}

func waitAtMost(wg *sync.WaitGroup, limit time.Duration) {
	done := make(chan struct{})
	go func() {
		wg.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}

func inTwoSteps(b backend.Backend) backend.TwoStepReader {
	if steps, ok := b.(backend.TwoStepReader); ok {
		return steps
	}
	return listsLast{b}
}

// listsLast reads a back end in two steps, of which the second has at most its process lists.
type listsLast struct{ backend.Backend }

func (b listsLast) ReadLocal(slot int, req *backend.Request, dev *backend.Device) error {
	if _, ok := b.Backend.(backend.ProcessLister); ok {
		req = req.Only(^backend.NeedLists)
	}
	return b.Read(slot, req, dev)
}

func (b listsLast) ReadGlobal(slot int, req *backend.Request, dev *backend.Device) error {
	if lister, ok := b.Backend.(backend.ProcessLister); ok && req.Need.Any(backend.NeedLists) {
		return lister.ListProcesses(slot, req, dev)
	}
	return nil
}

// downDevice returns what is left of a GPU that failed. One that needs a reset still tells the
// truth about its health, and an operator needs that most.
func downDevice(dev *backend.Device, fault *backend.Fault) *backend.Device {
	left := &backend.Device{Identity: dev.Identity, Fault: fault, FailedCalls: dev.FailedCalls, Calls: dev.Calls}
	if fault.Reason == backend.ResetRequired {
		left.Serial = dev.Serial
		left.VBIOS = dev.VBIOS
		left.Readings = dev.Readings.Health()
	}
	return left
}

// checkAnswers fails a GPU that has a name but no readings, as some do after a firmware fault.
// Such a card may still give its memory and its modes, which the driver knows without asking it.
func checkAnswers(dev *backend.Device) error {
	var cycleFields []backend.Field // slow readings may be from an earlier cycle
	for f := range backend.NumFields {
		if f.Period() == 0 {
			cycleFields = append(cycleFields, f)
		}
	}
	const moreThanOneCall = 16
	if allFail(dev, cycleFields, moreThanOneCall) {
		return errors.New("every reading failed")
	}
	sensors := []backend.Field{
		backend.Temperature, backend.ThermalMargin, backend.Power, backend.GPUUtilization,
		backend.PerformanceState, backend.GraphicsClock, backend.SMClock, backend.MemoryClock,
	}
	if allFail(dev, sensors, 3) {
		return errors.New("every sensor gives an error")
	}
	return nil
}

// allFail reports whether none of the fields has a value, and at least some number of them failed.
func allFail(dev *backend.Device, fields []backend.Field, atLeast int) bool {
	failed := 0
	for _, f := range fields {
		switch dev.Readings[f].Status {
		case backend.OK:
			return false
		case backend.Failed:
			failed++
		}
	}
	return failed >= atLeast
}
