package health_test

import (
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

func TestAGPUThatWasAlwaysGivenAwayHidesNoLoss(t *testing.T) {
	h := newHost(t)
	stub := observed.BusGPU{Address: address(9), Driver: "pci-stub"}
	h.Bus.GPUs = append(h.Bus.GPUs, stub)
	h.expect()
	h.reboot()
	h.unplug()
	h.Bus.GPUs = append(h.Bus.GPUs, stub)
	h.expect("host too_few warning inspect")
}

func TestAHostWhoseGPUsArePassedToVMsIsFit(t *testing.T) {
	h := newHost(t)
	h.options.ExpectedGPUs = 2
	h.expect()
	does((*host).uncount, bindsTo("vfio-pci"))(h)
	h.expect()
	h.stopDriver()
	h.expect("host driver_down critical inspect")
	h.Bus.GPUs[0].Driver = "vfio-pci"
	h.expect()
}

func TestLinksToAPeerThatIsWithdrawnMayGoDownForAWhile(t *testing.T) {
	for _, withdraw := range []func(*host){sets(backend.MIGMode, 1), does((*host).uncount, bindsTo("vfio-pci"))} {
		h := newHost(t)
		h.expect()
		withdraw(h)
		h.cycles(3)
		h.Snapshot.Devices[0].Links[0].Up = backend.Value(0)
		h.expect()
		h.cycles(30)
		h.Snapshot.Devices[0].Links[1].Up = backend.Value(0)
		h.expect("GPU 0 nvlink_down critical reset")
	}
}

func TestARiseOfLifetimeErrorsLastsUntilItIsAcknowledged(t *testing.T) {
	const problem = "GPU 1 uncorrected_ecc critical reset"
	h := newHost(t)
	h.set(backend.PersistenceMode, 0)
	h.expect()
	h.set(backend.ECCUncorrected, 6)
	h.expect(problem)

	service := h.state
	h.forgetState() // as for another user
	h.expect(problem)

	h.state = service
	for _, mode := range []backend.Reading{{Status: backend.Failed}, backend.Value(1), backend.Value(0)} {
		h.gpu().Readings[backend.PersistenceMode] = mode
		h.expect(problem)
	}
	h.acknowledge("")
	h.expect()
}

func TestAnotherUserSeesAGPUThatHasGone(t *testing.T) {
	h := newHost(t)
	h.expect()
	h.unplug()
	h.expect("GPU 1 gpu_down critical reboot")
	h.forgetState()
	h.expect("GPU 1 gpu_down critical reboot")
}

func TestMIGMovesFromOneBridgedPairToAnotherInOneCycle(t *testing.T) {
	h := newHost(t)
	h.plug(2)
	h.plug(3)
	isModel("NVIDIA A100 80GB PCIe")(h)
	// A partitioned GPU takes down the links at both ends of its bridge.
	partition := func(gpu int) {
		for i := range h.Snapshot.Devices {
			dev := &h.Snapshot.Devices[i]
			dev.Readings[backend.MIGMode] = backend.Value(0)
			dev.Links = []backend.Link{{Up: backend.Value(1)}}
			if i/2 == gpu/2 {
				dev.Links[0].Up = backend.Value(0)
			}
		}
		h.Snapshot.Devices[gpu].Readings[backend.MIGMode] = backend.Value(1)
	}
	for _, gpu := range []int{0, 2, 0} {
		partition(gpu)
		h.minutes(10)
	}
	h.same([]string(nil), h.events())
}
