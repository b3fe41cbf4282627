package health_test

import (
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
)

func sets(field backend.Field, value float64) func(*host) {
	return func(h *host) { h.set(field, value) }
}

func logs(codes ...int) func(*host) { return func(h *host) { h.xid(codes...) } }

func does(steps ...func(*host)) func(*host) {
	return func(h *host) {
		for _, step := range steps {
			step(h)
		}
	}
}

func waits(n int) func(*host) { return func(h *host) { h.cycles(n) } }

func bindsTo(driver string) func(*host) { return func(h *host) { h.Bus.GPUs[1].Driver = driver } }

func dropsLink(h *host) { h.gpu().Links[0].Up = backend.Value(0) }

func failsToStart(h *host) {
	h.KernelLog.FailedStarts = []observed.FailedStart{{Address: address(5), Sequence: h.KernelLog.Next}}
	h.KernelLog.Next++
}

// Each fault follows a healthy cycle.
var faults = map[string]struct {
	fault func(*host)
	want  string
}{
	"driver down, and nothing else": {(*host).stopDriver, "host driver_down critical inspect"},
	"lost":                          {func(h *host) { h.fail(backend.Lost) }, "GPU 1 gpu_down critical reboot"},
	"reset required":                {func(h *host) { h.fail(backend.ResetRequired) }, "GPU 1 gpu_down critical reset"},
	"hung":                          {func(h *host) { h.fail(backend.Timeout) }, "GPU 1 gpu_down critical inspect"},
	"no longer counted":             {(*host).uncount, "GPU 1 gpu_down critical reboot"},
	"on the bus, uncounted":         {func(h *host) { h.plug(2); h.Snapshot.Devices = h.Snapshot.Devices[:2] }, "GPU 00000000:3D:00.0 not_started critical inspect"},
	"unbound after a reboot":        {does((*host).reboot, (*host).uncount, bindsTo("")), "GPU 00000000:3C:00.0 not_started critical inspect; host too_few warning inspect"},
	"RmInitAdapter":                 {failsToStart, "GPU 00000000:40:00.0 not_started critical inspect"},
	"fewer than expected":           {func(h *host) { h.options.ExpectedGPUs = 3 }, "host too_few critical inspect"},
	"fewer, two reboots later":      {does((*host).reboot, (*host).unplug, waits(1), (*host).reboot), "host too_few warning inspect"},
	"asks for a reset":              {sets(backend.RecoveryAction, 1), "GPU 1 recovery_requested critical reset"},
	"asks for a reboot":             {sets(backend.RecoveryAction, 2), "GPU 1 recovery_requested critical reboot"},
	"asks for something new":        {sets(backend.RecoveryAction, 9), "GPU 1 recovery_requested critical inspect"},
	"Xid 48, long ago":              {does(logs(48), waits(400)), "GPU 1 xid critical reset"},
	"Xid 48 and 79":                 {logs(48, 79, 45), "GPU 1 xid critical reboot"},
	"Xid 54":                        {logs(54), "GPU 1 xid critical inspect"},
	"Xid 145, fatal":                {logs(145), "GPU 1 xid critical reset"},
	"Xid of an unknown GPU":         {func(h *host) { h.log(observed.XidKind{Code: 119, Address: address(5)}) }, "GPU 00000000:40:00.0 xid critical reset"},
	"SXid":                          {func(h *host) { h.log(observed.XidKind{Code: 10006, Switch: true, Address: address(9)}) }, "host xid critical reboot"},
	"volatile ECC":                  {sets(backend.ECCVolatileUncorrected, 1), "GPU 1 uncorrected_ecc critical reset"},
	"ECC without persistence":       {does(sets(backend.PersistenceMode, 0), sets(backend.ECCUncorrected, 5)), "GPU 1 uncorrected_ecc critical reset"},
	"remap failed":                  {sets(backend.RemapFailed, 1), "GPU 1 row_remap_failed critical replace"},
	"remap failed, then unread": {
		does(sets(backend.RemapFailed, 1), waits(1), func(h *host) { h.gpu().Readings[backend.RemapFailed].Status = backend.Failed }),
		"GPU 1 row_remap_failed critical replace",
	},
	"fabric failed":              {sets(backend.FabricState, 4), "GPU 1 fabric_failed critical inspect"},
	"link down":                  {dropsLink, "GPU 1 nvlink_down critical reset"},
	"link down, without a state": {does(dropsLink, waits(1), (*host).forgetState), "GPU 1 nvlink_down critical reset"},
	"remap pending":              {sets(backend.RemapPending, 1), "GPU 1 row_remap_pending warning reset"},
	"retirement pending":         {sets(backend.RetirementPending, 1), "GPU 1 row_remap_pending warning reset"},
	"brake":                      {sets(backend.ClockEvents, 0x88), "GPU 1 power_brake warning inspect"},
	"heat with pauses": {
		does(sets(backend.ClockEvents, 0x20), waits(4), sets(backend.ClockEvents, 0), waits(2), sets(backend.ClockEvents, 0x40)),
		"GPU 1 thermal_slowdown warning inspect",
	},
	"AER":                      {func(h *host) { h.Bus.GPUs[1].Errors = 2 }, "GPU 1 pcie_errors warning inspect"},
	"narrower, then idle":      {does(sets(backend.PCIeWidth, 4), waits(3), sets(backend.GPUUtilization, 0)), "GPU 1 pcie_degraded warning inspect"},
	"slower since the reboot":  {does((*host).reboot, sets(backend.PCIeGeneration, 3), waits(2)), "GPU 1 pcie_degraded warning inspect"},
	"slower, with power alone": {does(func(h *host) { h.gpu().Readings[backend.GPUUtilization].Status = backend.Unsupported }, sets(backend.PCIeGeneration, 3), waits(2)), "GPU 1 pcie_degraded warning inspect"},
}

func TestFaultsAreFound(t *testing.T) {
	var covered string
	for name, c := range faults {
		covered += c.want
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.expect()
			c.fault(h)
			h.expect(strings.Split(c.want, "; ")...)
			verdict := h.view.Health
			if gpu, _ := verdict.Find("GPU-0"); (gpu.Status != health.OK) != (h.Snapshot.Fault != nil) {
				t.Errorf("the other GPU is %v", gpu.Status)
			}
			if gpu, found := verdict.Find(verdict.Problems[0].Address); found && gpu.Status != verdict.Problems[0].Severity {
				t.Errorf("the GPU is %v, and the host %v", gpu.Status, verdict.Problems[0].Severity)
			}
		})
	}
	for _, name := range health.Names() {
		if !strings.Contains(covered, " "+name+" ") {
			t.Errorf("no case has %s", name)
		}
	}
}

func TestHealthyHostsRaiseNothing(t *testing.T) {
	for name, change := range map[string]func(*host){
		"old lifetime errors, x8 of x16, an unused link": does(),
		"at its power cap":               sets(backend.ClockEvents, 0x04),
		"idle laptop":                    sets(backend.ClockEvents, 0x21),
		"heat for under a minute":        does(sets(backend.ClockEvents, 0x20), waits(6), sets(backend.ClockEvents, 0), waits(3), sets(backend.ClockEvents, 0x20), waits(5), sets(backend.ClockEvents, 0)),
		"application and harmless Xids":  logs(13, 31, 43, 45, 63, 92, 94, 154, 999),
		"Xid 145, not fatal":             func(h *host) { h.log(observed.XidKind{Code: 145, NonFatal: true}) },
		"SXid, not fatal":                func(h *host) { h.log(observed.XidKind{Code: 12028, Switch: true, NonFatal: true}) },
		"passed to a VM":                 does((*host).uncount, bindsTo("vfio-pci")),
		"passed to a VM at boot":         does((*host).reboot, (*host).uncount, bindsTo("vfio-pci")),
		"peer of one passed to a VM":     does((*host).uncount, bindsTo("vfio-pci"), func(h *host) { h.Snapshot.Devices[0].Links[0].Up = backend.Value(0) }),
		"passed, and the bus unreadable": does((*host).reboot, (*host).uncount, func(h *host) { h.Bus, h.Failures = observed.Bus{}, observed.Failures{{Source: observed.FromBus}} }),
		"seen from inside a job":         does((*host).uncount, func(h *host) { h.Bus.Confined = true }),
		"no bus":                         func(h *host) { h.Bus = observed.Bus{} },
		"address unreadable":             does((*host).reboot, func(h *host) { h.gpu().PCIBusID = "" }),
		"started at the second attempt":  func(h *host) { h.KernelLog.FailedStarts = []observed.FailedStart{{Address: address(1)}} },
		"as many as expected":            func(h *host) { h.options.ExpectedGPUs = 2 },
		"replaced by a lesser card":      does((*host).reboot, func(h *host) { h.gpu().UUID = "GPU-new" }, sets(backend.PCIeGeneration, 3)),
		"moved to a lesser slot":         does((*host).reboot, func(h *host) { h.gpu().PCIBusID, h.Bus.GPUs[1].Address = address(7), address(7) }, sets(backend.PCIeWidth, 4)),
		"fabric starting":                does(sets(backend.FabricState, 2), dropsLink),
		"link unused since the reboot":   does((*host).reboot, dropsLink),
		"MIG takes the links":            does(sets(backend.MIGMode, 1), dropsLink),
		"link lowered at idle":           does(sets(backend.GPUUtilization, 3), sets(backend.PCIeGeneration, 1)),
		"desktop work in P8":             does(sets(backend.PerformanceState, 8), sets(backend.PCIeGeneration, 1)),
		"link coming up from idle":       does(sets(backend.PCIeGeneration, 1), waits(2), sets(backend.PCIeGeneration, 4), waits(1), sets(backend.PCIeGeneration, 1), waits(2), sets(backend.PCIeGeneration, 4)),
		"old errors without persistence": does((*host).reboot, sets(backend.PersistenceMode, 0)),
		"reset since the errors":         sets(backend.ECCUncorrected, 5),
		"asleep": func(h *host) {
			*h.gpu() = backend.Device{Identity: backend.Identity{Index: 1, PCIBusID: address(1)}, Asleep: true}
		},
		"no reading that the rules go by": func(h *host) {
			h.gpu().Readings, h.gpu().Links, h.gpu().LinkStatus = backend.Readings{}, nil, backend.NotRead
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.expect()
			change(h)
			for range 10 {
				h.expect()
			}
			if events := h.events(); slices.ContainsFunc(events, func(e string) bool { return strings.HasPrefix(e, "start") }) {
				t.Errorf("events: %q", events)
			}
		})
	}
}

func TestAcknowledgeEndsOnlyWhatRestsOnHistory(t *testing.T) {
	ends := []string{"RmInitAdapter", "fewer, two reboots later", "Xid 48, long ago", "Xid 48 and 79", "Xid 54", "Xid 145, fatal", "Xid of an unknown GPU", "SXid",
		"ECC without persistence", "link down", "link down, without a state", "AER", "narrower, then idle", "slower since the reboot", "slower, with power alone"}
	for name, c := range faults {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.expect()
			c.fault(h)
			want := strings.Split(c.want, "; ")
			h.acknowledge("0")
			h.same(0, len(h.view.Health.Acknowledged))
			h.acknowledge("")
			if slices.Contains(ends, name) {
				want = nil
				h.cycles(5)
			}
			h.expect(slices.DeleteFunc(want, func(p string) bool { return p == "host too_few warning inspect" })...)
		})
	}
}

func TestWhatFollowsAnAcknowledgementCounts(t *testing.T) {
	h := newHost(t)
	h.xid(79)
	h.Bus.GPUs[1].Errors = 1
	h.acknowledge("GPU-1")
	h.expect()
	h.xid(48)
	h.Bus.GPUs[1].Errors = 2
	h.expect("GPU 1 xid critical reset", "GPU 1 pcie_errors warning inspect")

	h.acknowledge(address(1))
	h.reboot()
	h.xid(48)
	h.expect("GPU 1 xid critical reset", "GPU 1 pcie_errors warning inspect")
}

func TestAGPUThatFellOffTheBusIsLost(t *testing.T) {
	for want, evidence := range map[string]func(*host){
		"unknown by itself": logs(48), "lost by the log": logs(79), "lost by the bus": func(h *host) { h.Bus.GPUs = h.Bus.GPUs[:1] },
		"unknown without a bus": func(h *host) { h.Bus = observed.Bus{} },
	} {
		h := newHost(t)
		h.fail(backend.Unknown)
		evidence(h)
		h.cycles(2)
		h.same(strings.Fields(want)[0], string(h.view.Snapshot.Devices[1].Fault.Reason))
		h.same(backend.Unknown, h.gpu().Fault.Reason)
	}
}

func TestAGPUWithNoGoodReadingIsUnknown(t *testing.T) {
	h := newHost(t)
	h.gpu().Readings[backend.RemapFailed].Status = backend.NoPermission
	h.expect()
	h.same([]string{"GPU 1 (00000000:3C:00.0): its row remapping could not be read"}, h.view.Health.Unseen)
	h.same(false, h.view.Health.GPUs[1].Unknown)
	for field := range h.gpu().Readings {
		h.gpu().Readings[field].Status = backend.Failed
	}
	h.expect()
	h.same(true, h.view.Health.GPUs[1].Unknown)
}
