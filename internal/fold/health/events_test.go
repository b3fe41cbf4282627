package health_test

import (
	"slices"
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
)

func TestEventsTellTheStoryOnce(t *testing.T) {
	h := newHost(t)
	step := func(change func(*host), want ...string) {
		t.Helper()
		change(h)
		h.cycles(2)
		h.same(want, h.events())
	}
	working := *h.gpu()
	step(does())
	// What a fault's action also fixes has no events of its own, unless it is left over.
	step(does(logs(13, 48, 45), sets(backend.RemapPending, 1)), "xid 13 x1", "xid 48 x1", "start xid")
	step(does(logs(79, 154), func(h *host) { h.fail(backend.Lost) }), "xid 79 x1", "end xid it changed", "start gpu_down")
	step(func(h *host) { *h.gpu() = working }, "end gpu_down", "start xid")
	step(func(h *host) { h.acknowledge("1") }, "end xid acknowledged")
	step(sets(backend.RemapFailed, 1), "start row_remap_failed")
	step((*host).forgetState)
	step((*host).reboot, "end row_remap_failed the host restarted", "start row_remap_failed")
}

func TestAnEventNamesTheCardThatIsGone(t *testing.T) {
	h := newHost(t)
	h.cycles(1)
	h.reboot()
	h.uncount()
	h.cycles(1)
	e := h.state.Health.Pending[0]
	h.same([]string{"not_started", "GPU-1", "serial1", address(1)}, []string{e.Problem, e.UUID, e.Serial, e.Address})
}

func TestAStormLeavesFewEventsAndKeepsTheGraveOnes(t *testing.T) {
	h := newHost(t)
	h.xid(48)
	for cycle := range 30 {
		for pid := range 500 {
			h.log(observed.XidKind{Code: 13, PID: pid + 1})
		}
		if h.cycles(1); cycle == 0 {
			var total uint64
			for _, e := range h.state.Health.Pending {
				total += e.Count
			}
			h.same(uint64(501), total)
			h.same(18, len(h.state.Health.Pending))
		}
	}
	events := h.events()
	if len(events) > 256 || !slices.Contains(events, "xid 48 x1") || !slices.Contains(events, "start xid") {
		t.Errorf("%d events, from %q", len(events), events[:2])
	}
}

func TestAUsualCycleChangesNoMemory(t *testing.T) {
	h := newHost(t)
	h.xid(48)
	h.set(backend.ECCVolatileUncorrected, 1)
	h.cycles(1)
	h.same(true, h.state.Health.Unstored)
	h.state.Health.Unstored, h.state.Health.Pending = false, nil
	h.set(backend.ECCVolatileUncorrected, 2)
	h.set(backend.PCIeGeneration, 1)
	h.cycles(2)
	h.same(false, h.state.Health.Unstored)
	h.same(0, len(h.events()))
}

func TestAMemoryThatIsReadLateStillCounts(t *testing.T) {
	h := newHost(t)
	h.set(backend.RemapFailed, 1)
	h.Snapshot.Devices[0].Readings[backend.RemapPending] = backend.Value(1)
	h.cycles(1)
	stored := h.state.Health.Memory

	h.unplug()
	h.reboot()
	h.state.Health = health.State{}
	h.expect("GPU 0 row_remap_pending warning reset")
	h.events()
	h.state.Health = h.state.Health.Recall(stored, h.BootID)
	h.expect("host too_few warning inspect", "GPU 0 row_remap_pending warning reset")
	h.same([]string{"end row_remap_failed the host restarted", "end row_remap_pending the host restarted", "start too_few"}, h.events())
}

func TestAnEventHasWhatAVendorAsksFor(t *testing.T) {
	h := newHost(t)
	h.Snapshot.Driver.Version = "590.48.01"
	h.gpu().VBIOS = "96.00"
	h.cycles(1)
	h.fail(backend.Lost) // it can no longer say
	h.cycles(1)
	e := h.state.Health.Pending[0]
	h.same([]string{"590.48.01", "96.00", "GPU 1 (00000000:3C:00.0)"}, []string{e.Driver, e.VBIOS, e.Device()})
	h.same(map[string]uint64{"ecc_uncorrected": 4}, e.Errors)
}

func TestANewCardIsAnEventAndHasNoPastFaults(t *testing.T) {
	h := newHost(t)
	failsAndReboots(3)(h)
	h.expect("GPU 1 recurring warning replace")
	h.reboot()
	h.gpu().UUID = "GPU-new"
	h.gpu().Serial = "new"
	h.expect()
	e := h.state.Health.Pending[1]
	h.same([]string{health.Swapped, "GPU-new", "new", "GPU-1", "serial1"}, []string{e.Kind, e.UUID, e.Serial, e.OldUUID, e.OldSerial})
}

func TestOnlySeparateFaultsWithinAMonthRecur(t *testing.T) {
	h := newHost(t)
	failsAndReboots(1)(h)
	h.Date = h.Date.AddDate(0, 0, 31)
	failsAndReboots(1)(h)
	// One fault shows in many ways, over many cycles.
	does(logs(48), waits(3), logs(48, 64), sets(backend.ECCVolatileUncorrected, 1), waits(3), logs(79), waits(3))(h)
	h.set(backend.ECCVolatileUncorrected, 0)
	h.reboot()
	h.expect()
	failsAndReboots(1)(h)
	h.expect("GPU 1 recurring warning replace")
}
