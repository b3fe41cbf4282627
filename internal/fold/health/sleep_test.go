package health_test

import (
	"testing"
	"time"

	"gpu-textfile-collector/backend"
)

func TestAnIdleGPUIsReadSeldomEnoughToSleep(t *testing.T) {
	h := newHost(t)
	h.Bus.GPUs[1].MaySleep = true
	h.set(backend.PersistenceMode, 0)
	awake := *h.gpu()
	// pattern has an r for each cycle that reads the GPU.
	pattern := func(want string) {
		t.Helper()
		got := ""
		for range want {
			asleep, others := h.state.Health.Sleepers(h.Bus, h.Uptime+10*time.Second)
			h.same(address(0), others[0])
			if *h.gpu() = awake; len(asleep) > 0 {
				*h.gpu() = backend.Device{Identity: backend.Identity{Index: 1, PCIBusID: asleep[0]}, Asleep: true}
				got += "."
			} else {
				got += "r"
			}
			h.expect()
		}
		h.same(want, got)
	}
	pattern("rrr")
	awake.Readings[backend.GPUUtilization] = backend.Value(0)
	pattern("r.....r.")
	h.Bus.GPUs[1].Suspended = true
	pattern(".")
	h.Bus.GPUs[1].Suspended = false
	awake.Readings[backend.ComputeProcesses] = backend.Value(1)
	pattern("rrr")
	h.Bus.GPUs[1].Suspended = true
	pattern("..........")
	h.Bus.GPUs[1].Suspended, h.Bus.GPUs[1].MaySleep = false, false
	awake.Readings[backend.ComputeProcesses] = backend.Value(0)
	pattern("rrr")
}
