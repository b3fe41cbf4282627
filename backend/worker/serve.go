package worker

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"gpu-textfile-collector/backend"
)

// maxGPUs is more than any host has. A larger count is garbage.
const maxGPUs = 256

// Serve is the worker's main function. It answers orders until the parent stops sending them.
func Serve(create func(Target) backend.Backend) error {
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // only a courtesy
	syscall.CloseOnExec(ordersFD)                               // NVML may start nvidia-modprobe
	syscall.CloseOnExec(reportsFD)
	orders := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	s := server{reports: gob.NewEncoder(os.NewFile(reportsFD, "reports"))}

	for {
		var o order
		if err := orders.Decode(&o); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return fmt.Errorf("%s is for the program's own use: %w", Command, err)
		}
		if s.backend == nil {
			s.backend = create(o.Target)
			if err := s.backend.Open(); err != nil {
				s.send(report{Fault: backend.AsFault(err)})
				return nil
			}
			defer s.backend.Close()
		}
		s.snapshot(&o)
	}
	return nil
}

type server struct {
	backend backend.Backend
	reports *gob.Encoder // safe for concurrent use
}

// send ignores errors: the parent has hung up then, and the next read ends the worker.
func (s *server) send(r report) { _ = s.reports.Encode(r) }

func (s *server) snapshot(o *order) {
	driver, err := s.backend.Survey(&o.Request)
	if err == nil && (driver.Count < 0 || driver.Count > maxGPUs) {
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
				dev = &backend.Device{Identity: dev.Identity, Fault: backend.AsFault(err)}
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
	id, err := s.backend.Identify(slot)
	if !strings.HasPrefix(id.UUID, "GPU-") {
		if err == nil {
			err = errors.New("the driver gave no valid UUID")
		}
		return err
	}
	if dev.Identity = id; err != nil {
		return err
	}
	s.send(report{Slot: slot, Identity: &id})
	if err := avoided(o.Avoid, func(_ Record, g HungGPU) bool { return g.UUID == id.UUID }); err != nil {
		return err
	}
	if err := s.backend.Read(slot, &o.Request, dev); err != nil {
		return err
	}
	return answered(dev)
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
