package worker

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

// Serve is the worker's main function. It answers orders until the parent stops sending them.
func Serve(create func(Target) backend.Backend) error {
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only a courtesy
	syscall.CloseOnExec(ordersFD)                               // NVML may start nvidia-modprobe
	syscall.CloseOnExec(reportsFD)
	// NVML makes /dev/nvidia-caps if it is absent. Under the service's mask, that would lock all users out of MIG.
	syscall.Umask(0o022)
	orders := bufio.NewReader(os.NewFile(ordersFD, "orders"))
	s := server{outbox: outbox{to: os.NewFile(reportsFD, "reports")}}
	defer s.flush()

	for {
		var o order
		if err := readMessage(orders, &o); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s is for the program's own use: %w", Command, err)
		}
		if s.backend == nil {
			s.backend = create(o.Target)
			if fault := s.open(&o); fault != nil {
				s.send(report{Fault: fault})
				return nil
			}
			defer s.backend.Close()
		}
		s.snapshot(&o)
		s.flush()
	}
}

type server struct {
	outbox
	backend backend.Backend
}

func (s *server) open(o *order) *backend.Fault {
	if b, ok := s.backend.(backend.Configurable); ok {
		b.Configure(backend.Options{LibraryPath: o.Target.LibraryPath, Root: o.Target.Root, Unattached: len(o.Request.LeaveAsleep) > 0})
	}
	return backend.AsFault(s.backend.Open())
}

func (s *server) snapshot(o *order) {
	driver, err := s.backend.Survey(&o.Request)
	if err == nil && (driver.Count < 0 || driver.Count > backend.MaxGPUs) {
		err = fmt.Errorf("the driver counts %d GPUs", driver.Count)
	}
	if err != nil {
		s.send(report{Fault: backend.AsFault(err)})
		return
	}
	s.send(report{Driver: &driver})

	var gpus sync.WaitGroup
	for slot := range driver.Count {
		gpus.Go(func() {
			dev := &backend.Device{Identity: backend.Identity{Index: slot}}
			if err := s.read(o, slot, driver.Count, dev); err != nil {
				dev = downed(dev, backend.AsFault(err))
			}
			s.send(report{Slot: slot, Device: dev})
		})
	}
	gpus.Wait()
}

func (s *server) read(o *order, slot, count int, dev *backend.Device) error {
	// Even asking for the UUID may hang, so the slot decides for as long as it means the same GPU.
	if err := avoided(o.Avoid, func(r Record, g HungGPU) bool { return r.Count == count && g.Slot == slot }); err != nil {
		return err
	}
	id, idErr := s.backend.Identify(slot)
	if errors.Is(idErr, backend.ErrAsleep) {
		dev.Identity, dev.Asleep = id, true
		return nil
	}
	if !backend.IsUUID(id.UUID) {
		return cmp.Or(idErr, errors.New("the driver gave no valid UUID"))
	}
	if dev.Identity = id; idErr != nil && backend.AsFault(idErr).Reason != backend.ResetRequired {
		return idErr
	}
	s.send(report{Slot: slot, Identity: &id, At: host.Uptime()})
	if err := avoided(o.Avoid, func(_ Record, g HungGPU) bool { return g.UUID == id.UUID }); err != nil {
		return err
	}

	lister, apart := s.backend.(backend.ProcessLister)
	if !apart || !o.Request.Need.Any(backend.NeedLists) {
		return cmp.Or(s.backend.Read(slot, &o.Request, dev), idErr, answered(dev))
	}
	if err := cmp.Or(s.backend.Read(slot, o.Request.Only(^backend.NeedLists), dev), idErr, answered(dev)); err != nil {
		return err
	}
	if stuckInLists(o.Avoid) {
		dev.FailRest(o.Request.Only(backend.NeedLists))
		return nil
	}
	s.send(report{Slot: slot, Device: new(*dev), ListsFollow: true})
	return lister.ListProcesses(slot, &o.Request, dev)
}

// downed returns what is left of a GPU that failed. One that needs a reset still tells the truth
// about its health, and an operator needs that most.
func downed(dev *backend.Device, fault *backend.Fault) *backend.Device {
	left := &backend.Device{Identity: dev.Identity, Fault: fault, FailedCalls: dev.FailedCalls}
	if fault.Reason == backend.ResetRequired {
		left.Serial, left.VBIOS, left.Readings = dev.Serial, dev.VBIOS, dev.Readings.Health()
	}
	return left
}

// answered fails a GPU that has a name but no readings, as some do after a firmware fault.
func answered(dev *backend.Device) error {
	const enoughToTell = 16 // more than any one call can spoil
	failed := 0
	for _, r := range dev.Readings {
		if r.OK() {
			return nil
		}
		if r.Status == backend.Failed {
			failed++
		}
	}
	if failed >= enoughToTell {
		return errors.New("every reading failed")
	}
	return nil
}
