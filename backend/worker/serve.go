package worker

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"

	"gpu-textfile-collector/backend"
)

// keptOpenProcessors is GOMAXPROCS from a worker's second cycle on. With one processor for each of
// 8 GPUs, a driver call does not delay the other GPUs' calls. For a single cycle they cost too much CPU.
const keptOpenProcessors = 8

// Serve is the worker's main function. It answers orders until the parent stops sending them.
func Serve(create func(Target) backend.Backend) error {
	_ = os.WriteFile("/proc/self/comm", []byte(processName), 0) // without it, ps shows "exe"
	syscall.CloseOnExec(ordersFD)                               // NVML may start nvidia-modprobe
	syscall.CloseOnExec(reportsFD)
	// NVML makes /dev/nvidia-caps if it is absent. Under the service's mask, that would lock all users out of MIG.
	syscall.Umask(0o022)
	orders := gob.NewDecoder(os.NewFile(ordersFD, "orders"))
	s := server{reports: gob.NewEncoder(os.NewFile(reportsFD, "reports"))}

	for {
		var o order
		err := orders.Decode(&o)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s is for the program's own use: %w", Command, err)
		}
		if s.backend == nil {
			s.backend = create(o.Target)
			if fault := s.open(&o); fault != nil {
				s.send(report{Fault: fault})
				return nil
			}
			defer s.backend.Close()
		} else {
			runtime.GOMAXPROCS(keptOpenProcessors)
		}
		s.snapshot(&o)
	}
}

type server struct {
	backend backend.Backend
	reports *gob.Encoder
}

// send may be called concurrently.
func (s *server) send(r report) {
	_ = s.reports.Encode(&r) // if the parent has hung up, the next read ends the worker
}

func (s *server) open(o *order) *backend.Fault {
	if b, ok := s.backend.(backend.Configurable); ok {
		b.Configure(backend.Options{
			LibraryPath: o.Target.LibraryPath,
			Root:        o.Target.Root,
			Unattached:  len(o.Request.LeaveAsleep) > 0,
			LockWait:    o.LockWait,
		})
	}
	return backend.AsFault(s.backend.Open())
}

// snapshot reads all GPUs in parallel. Those that hung last time come after the others, so that
// they cannot hang again with a lock that the others need.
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

	var healthy, suspect []int
	for slot := range driver.Count {
		if find(o.Previous, hungInSlot(slot, driver.Count)) >= 0 {
			suspect = append(suspect, slot)
		} else {
			healthy = append(healthy, slot)
		}
	}
	first := s.startGroup(o, driver, healthy)
	if len(suspect) > 0 {
		waitAtMost(&first.localStep, o.LockWait)
		waitAtMost(&first.finished, grace/2)
		s.startGroup(o, driver, suspect).finished.Wait()
	}
	first.finished.Wait()
}

// startGroup starts a goroutine for each of the slots.
func (s *server) startGroup(o *order, driver backend.Driver, slots []int) *group {
	g := &group{server: s, order: o, driver: driver}
	g.localStep.Add(len(slots))
	for _, slot := range slots {
		g.finished.Go(func() { g.readAndReport(slot, sync.OnceFunc(g.localStep.Done)) })
	}
	return g
}
