package health_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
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

func waitsMinutes(n int) func(*host) { return func(h *host) { h.minutes(n) } }

func dropsLink(h *host) { h.gpu().Links[0].Up = backend.Value(0) }

func setsOnAll(field backend.Field, value float64) func(*host) {
	return func(h *host) {
		for i := range h.Snapshot.Devices {
			h.Snapshot.Devices[i].Readings[field] = backend.Value(value)
		}
	}
}

// isModel makes both GPUs cards without a fabric, on a host that has never seen others.
func isModel(name string) func(*host) {
	return func(h *host) {
		for i := range h.Snapshot.Devices {
			h.Snapshot.Devices[i].Name = name
			h.Snapshot.Devices[i].Readings[backend.FabricState] = backend.Reading{Status: backend.Unsupported}
		}
		isNew(h)
	}
}

func replaces(gpu int) func(*host) { return func(h *host) { h.Snapshot.Devices[gpu].UUID += "-new" } }

func isNew(h *host) { h.state = fold.State{} }

// counts adds to an error count in each of some minutes.
func counts(minutes int, add func(*host)) func(*host) {
	return func(h *host) {
		for range minutes {
			h.minutes(1)
			add(h)
			h.minutes(1)
		}
	}
}

func linkErrors(h *host) {
	h.gpu().Links[0].CRCErrors = backend.Value(h.gpu().Links[0].CRCErrors.Value + 5)
}

func replays(n float64) func(*host) {
	return func(h *host) { h.set(backend.PCIeReplays, h.gpu().Readings[backend.PCIeReplays].Value+n) }
}

// hasSwitches makes the host an HGX A100, whose driver gives no state of the fabric.
func hasSwitches(h *host) {
	isModel("NVIDIA A100-SXM4-80GB")(h)
	h.Bus.Switches = []observed.BusSwitch{{Address: address(9), Driver: "nvidia-nvswitch"}}
	h.FabricManager.PID = 900
}

func stopsManager(h *host) { h.FabricManager = observed.FabricManager{Absent: true} }

func hasPort(h *host) {
	h.cable(0)
	h.minutes(7)
}

func portIs(state string) func(*host) { return func(h *host) { h.port().State = state } }

func portCounts(name string, n uint64) func(*host) {
	return func(h *host) { h.port().Counters[name] += n }
}

func adapterFails(h *host) {
	h.KernelLog.AdapterFaults = []observed.DeviceLine{{Address: h.RDMA[0].Address, Sequence: h.KernelLog.Next}}
	h.KernelLog.Next++
}

func failsAndReboots(times int) func(*host) {
	return func(h *host) {
		for range times {
			does(logs(79), waits(2), (*host).reboot, waits(1))(h)
		}
	}
}

func failsToStart(h *host) {
	h.KernelLog.FailedStarts = []observed.DeviceLine{{Address: address(5), Sequence: h.KernelLog.Next}}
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

	"slower replacement": {
		does((*host).reboot, func(h *host) { h.gpu().UUID = "GPU-new" }, sets(backend.PCIeGeneration, 3), waits(2)), "GPU new pcie_degraded warning inspect",
	},
	"narrower than its peers on a switched board": {does(isNew, sets(backend.PCIeWidth, 4), waits(3)), "GPU 1 pcie_degraded warning inspect"},
	"slower than its peers on a switched board":   {does(isNew, sets(backend.PCIeGeneration, 3), waits(3)), "GPU 1 pcie_degraded warning inspect"},
	"AER on a bridge": {func(h *host) { h.Bus.GPUs[1].BridgeErrors = 1 }, "GPU 1 pcie_errors warning inspect"},
	"many replays":    {counts(2, replays(9)), "GPU 1 pcie_errors warning inspect"},

	"Xid 175": {logs(175), "GPU 1 xid critical reset"},
	"switch shuts down": {func(h *host) {
		h.log(observed.XidKind{Code: 10004, Switch: true, ShutsDown: true, Address: address(9)})
	}, "host xid critical reboot"},
	"Xid that only the memory has": {does(logs(48), waits(1), (*host).forgetState), "GPU 1 xid critical reset"},
	"Xid beside an ignored one":    {does(ignores("xid:79"), logs(79, 48)), "GPU 1 xid critical reset"},
	"asks to drain P2P":            {sets(backend.RecoveryAction, 3), "GPU 1 recovery_requested warning inspect"},
	"three faults":                 {failsAndReboots(3), "GPU 1 recurring warning replace"},

	"SRAM":             {sets(backend.SRAMThresholdExceeded, 1), "GPU 1 sram_threshold critical replace"},
	"60 retired pages": {does(sets(backend.RetiredSingleBit, 50), sets(backend.RetiredDoubleBit, 10)), "GPU 1 retired_pages critical replace"},
	"unrepairable":     {sets(backend.MemoryUnrepairable, 1), "GPU 1 memory_unrepairable critical inspect"},
	"channel repair":   {sets(backend.ChannelRepairPending, 1), "GPU 1 repair_pending warning reboot"},
	"TPC repair":       {sets(backend.TPCRepairPending, 1), "GPU 1 repair_pending warning reboot"},
	"no spare row":     {sets(backend.BanksWithoutSpareRows, 2), "GPU 1 spare_rows_exhausted warning inspect"},
	"infoROM":          {sets(backend.InforomCorrupt, 1), "GPU 1 inforom_corrupt warning inspect"},

	"fabric never ready":                {does(sets(backend.FabricState, 2), waitsMinutes(6)), "GPU 1 fabric_not_ready critical inspect"},
	"fabric not ready, with no history": {does(waitsMinutes(10), isNew, sets(backend.FabricState, 1)), "GPU 1 fabric_not_ready critical inspect"},
	"no fabric manager, so no link trains": {
		does(hasSwitches, waits(1), (*host).reboot, stopsManager, func(h *host) {
			h.Snapshot.Devices[0].Readings[backend.MIGMode] = backend.Value(1)
			h.gpu().Links = make([]backend.Link, 3)
		}, waitsMinutes(6)),
		"GPU 1 fabric_not_ready critical inspect",
	},
	"unhealthy route":        {sets(backend.FabricHealth, 0x19a), "GPU 1 fabric_degraded critical inspect"},
	"wrong configuration":    {sets(backend.FabricHealth, 0x3aa), "GPU 1 fabric_degraded critical inspect"},
	"degraded bandwidth":     {sets(backend.FabricHealth, 0x1a9), "GPU 1 fabric_degraded warning inspect"},
	"fewer links than peers": {does(isNew, dropsLink), "GPU 1 nvlink_down critical reset"},
	"bridge dead since the reboot": {
		does(isModel("NVIDIA A100-PCIE-40GB"), waits(1), (*host).reboot, dropsLink, waitsMinutes(6)), "GPU 1 nvlink_down critical reset",
	},
	"replacement without its bridge": {
		does(isModel("NVIDIA A100-PCIE-40GB"), waits(1), (*host).reboot, replaces(1), dropsLink, waitsMinutes(6)), "GPU 1-new nvlink_down critical reset",
	},
	"fewer links than expected": {
		does(isModel("NVIDIA A100-PCIE-40GB"), dropsLink, func(h *host) { h.options.ExpectedNVLinks = 2 }, waitsMinutes(6)), "GPU 1 nvlink_down critical reset",
	},
	"link errors keep rising": {counts(4, linkErrors), "GPU 1 nvlink_errors warning inspect"},
	"bit error rate":          {func(h *host) { h.gpu().Links[1].BitErrorRate = backend.Value(2e-12) }, "GPU 1 nvlink_errors warning inspect"},

	"hardware slowdown":              {does(sets(backend.ClockEvents, 0x08), waits(6)), "GPU 1 hardware_slowdown warning inspect"},
	"brake at 86 MHz, for 4 minutes": {does(sets(backend.ClockEvents, 0x88), sets(backend.SMClock, 86), waitsMinutes(4)), "GPU 1 power_brake warning inspect"},
	"brake at 86 MHz":                {does(sets(backend.ClockEvents, 0x88), sets(backend.SMClock, 86), waitsMinutes(6)), "GPU 1 power_brake critical inspect"},
	"brake at idle":                  {does(sets(backend.ClockEvents, 0x89), sets(backend.SMClock, 210), waitsMinutes(6)), "GPU 1 power_brake warning inspect"},
	"ECC off":                        {sets(backend.ECCMode, 0), "GPU 1 settings_differ warning inspect"},
	"low power limit":                {sets(backend.PowerLimit, 620_000), "GPU 1 settings_differ warning inspect"},

	"port down":                         {does(hasPort, portIs("DOWN"), waits(6)), "mlx5_0 rdma_port_down critical inspect"},
	"port waits for the subnet manager": {does(hasPort, (*host).reboot, portIs("INIT"), waitsMinutes(5)), "mlx5_0 rdma_port_down critical inspect"},
	"adapter gone":                      {does(hasPort, (*host).reboot, func(h *host) { h.RDMA = nil }, waitsMinutes(5)), "mlx5_0 rdma_port_down critical inspect"},
	"port down, then unread":            {does(hasPort, portIs("DOWN"), waits(7), portIs("")), "mlx5_0 rdma_port_down critical inspect"},
	"Ethernet port down":                {does(hasPort, func(h *host) { h.port().Ethernet = true }, portIs("DOWN"), waits(6)), "mlx5_0 rdma_port_down warning inspect"},
	"fewer ports than expected":         {does(func(h *host) { h.options.ExpectedRDMAPorts = 2 }, hasPort), "host rdma_port_down critical inspect"},
	"port at half its rate":             {does(hasPort, func(h *host) { h.port().Rate = 200 }), "mlx5_0 rdma_port_degraded warning inspect"},
	"port flaps by its counter":         {does(hasPort, portCounts("link_downed", 3)), "mlx5_0 rdma_port_degraded warning inspect"},
	"port flaps in sight":               {does(hasPort, counts(3, does(portIs("DOWN"), waits(1), portIs("ACTIVE")))), "mlx5_0 rdma_port_degraded warning inspect"},
	"symbol errors":                     {does(hasPort, portCounts("symbol_error", 121)), "mlx5_0 rdma_port_degraded warning inspect"},
	"adapter's firmware":                {does(hasPort, adapterFails), "mlx5_0 rdma_adapter_failed critical reboot"},
}

func ignores(value string) func(*host) {
	return func(h *host) { h.same(nil, h.options.Ignore.Set(value)) }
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
		"started at the second attempt":  func(h *host) { h.KernelLog.FailedStarts = []observed.DeviceLine{{Address: address(1)}} },
		"as many as expected":            func(h *host) { h.options.ExpectedGPUs = 2 },
		"replaced by a lesser model":     does((*host).reboot, func(h *host) { h.gpu().UUID = "GPU-new"; h.gpu().Name = "Tesla T4" }, sets(backend.PCIeGeneration, 3), dropsLink),
		"moved to a lesser slot":         does(isModel("NVIDIA H100 PCIe"), waits(1), (*host).reboot, func(h *host) { h.gpu().PCIBusID, h.Bus.GPUs[1].Address = address(7), address(7) }, sets(backend.PCIeWidth, 4)),
		"fabric starting":                does(sets(backend.FabricState, 2), dropsLink),
		"MIG takes the links":            does(sets(backend.MIGMode, 1), dropsLink),
		"link lowered at idle":           does(sets(backend.GPUUtilization, 3), sets(backend.PCIeGeneration, 1)),
		"desktop work in P8":             does(sets(backend.PerformanceState, 8), sets(backend.PCIeGeneration, 1)),
		"link coming up from idle":       does(sets(backend.PCIeGeneration, 1), waits(2), sets(backend.PCIeGeneration, 4), waits(1), sets(backend.PCIeGeneration, 1), waits(2), sets(backend.PCIeGeneration, 4)),
		"old errors without persistence": does((*host).reboot, sets(backend.PersistenceMode, 0)),
		"reset since the errors":         sets(backend.ECCUncorrected, 5),

		"a switch has cooled down":           func(h *host) { h.log(observed.XidKind{Code: 28002, Switch: true, Address: address(9)}) },
		"a switch is warm":                   func(h *host) { h.log(observed.XidKind{Code: 10004, Switch: true, Address: address(9)}) },
		"hot twice, two hours apart":         does(sets(backend.ClockEvents, 0x20), waits(1), func(h *host) { h.Uptime += 2 * time.Hour }, waits(1), sets(backend.ClockEvents, 0)),
		"a short hardware slowdown":          does(sets(backend.ClockEvents, 0x08), waits(5), sets(backend.ClockEvents, 0)),
		"59 retired pages":                   sets(backend.RetiredSingleBit, 59),
		"route recovery":                     sets(backend.FabricHealth, 0x1a6),
		"fabric ready after 4 minutes":       does(sets(backend.FabricState, 2), waitsMinutes(4), sets(backend.FabricState, 3)),
		"fabric starting, with no history":   does(waitsMinutes(8), isNew, sets(backend.FabricState, 2)),
		"PCIe cards never join a fabric":     does(isModel("NVIDIA H100 PCIe"), setsOnAll(backend.FabricState, 1), waitsMinutes(60)),
		"the fabric manager restarts":        does(hasSwitches, stopsManager, waitsMinutes(4), func(h *host) { h.FabricManager.Absent = false }, waitsMinutes(60)),
		"the fabric manager is hidden":       does(hasSwitches, func(h *host) { h.FabricManager = observed.FabricManager{Hidden: true} }, waitsMinutes(60)),
		"a VM has the switches":              does(hasSwitches, stopsManager, func(h *host) { h.Bus.Switches[0].Driver = "vfio-pci" }, waitsMinutes(60)),
		"NVLink is disabled":                 does(hasSwitches, stopsManager, func(h *host) { h.Snapshot.Devices[0].Links = nil; h.gpu().Links = nil }, waitsMinutes(60)),
		"one GPU joins no fabric":            does(isNew, (*host).unplug, setsOnAll(backend.FabricState, 1), waitsMinutes(60)),
		"one PCIe card has no bridge":        does(isModel("NVIDIA H100 PCIe"), func(h *host) { h.gpu().Links = make([]backend.Link, 3) }, waitsMinutes(60)),
		"part of a V100 mesh":                does(isModel("Tesla V100-SXM2-16GB"), dropsLink, waitsMinutes(60)),
		"a VM gets another part of the mesh": does(isModel("Tesla V100-SXM2-16GB"), waits(1), (*host).reboot, replaces(0), replaces(1), dropsLink, waitsMinutes(60)),
		"bridge trains after a boot":         does(isModel("NVIDIA A100-PCIE-40GB"), waits(1), (*host).reboot, dropsLink),
		"one burst of link errors":           counts(2, linkErrors),
		"bit error rate at the limit":        func(h *host) { h.gpu().Links[1].BitErrorRate = backend.Value(1e-12) },
		"few replays":                        counts(30, replays(8)),
		"a power limit that all share":       setsOnAll(backend.PowerLimit, 400_000),
		"a slightly lower power limit":       sets(backend.PowerLimit, 640_000),
		"ECC off on all":                     setsOnAll(backend.ECCMode, 0),
		"another model's settings":           does(func(h *host) { h.gpu().Name = "Tesla T4" }, sets(backend.ECCMode, 0), sets(backend.PowerLimit, 70_000)),
		"ignored problems":                   does(ignores("sram_threshold,xid:109"), sets(backend.SRAMThresholdExceeded, 1), logs(109)),
		"uncabled port":                      does(func(h *host) { h.cable(0) }, portIs("DOWN"), waitsMinutes(60)),
		"port that was only tried":           does(func(h *host) { h.cable(0) }, waitsMinutes(4), portIs("DOWN"), waitsMinutes(60)),
		"port down for under a minute":       does(hasPort, portIs("DOWN"), waits(6), portIs("ACTIVE")),
		"port in its first minutes":          does(hasPort, (*host).reboot, portIs("INIT"), waitsMinutes(3), func(h *host) { h.options.ExpectedRDMAPorts = 1 }),
		"port flaps as the host boots":       does(hasPort, (*host).reboot, counts(2, portCounts("link_downed", 9)), waitsMinutes(9)),
		"few errors, and a reset counter":    does(hasPort, portCounts("symbol_error", 120), waits(1), func(h *host) { h.port().Counters["link_downed"] = 0 }),
		"unreadable port":                    does(hasPort, portIs(""), func(h *host) { h.options.ExpectedRDMAPorts = 1 }, waitsMinutes(9)),
		"sysfs is not mounted": does(hasPort, func(h *host) {
			h.RDMA = nil
			h.Bus = observed.Bus{}
		}, waitsMinutes(9)),
		"adapters that cannot be listed": does(hasPort, func(h *host) {
			h.RDMA = nil
			h.Failures = observed.Failures{{Source: observed.FromRDMA}}
			h.options.ExpectedRDMAPorts = 8
		}, waitsMinutes(9)),
		"PCIe cards in unlike slots": does(isModel("NVIDIA H100 PCIe"), sets(backend.PCIeWidth, 4), waitsMinutes(9)),
		"adapter passed to a VM":     does(hasPort, func(h *host) { h.RDMA[0].Ports = nil; h.RDMA[0].GivenAway = true }, waitsMinutes(9)),
		"adapter with a new name":    does(hasPort, (*host).reboot, func(h *host) { h.RDMA[0].Name = "ibp75s0" }, waitsMinutes(9)),
		"adapter with a new address": does(hasPort, (*host).reboot, func(h *host) { h.RDMA[0].Address = address(0x20) }, waitsMinutes(9)),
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
	ends := []string{
		"RmInitAdapter", "fewer, two reboots later", "ECC without persistence", "three faults", "ECC off", "low power limit",
		"Xid 48, long ago", "Xid 48 and 79", "Xid 54", "Xid 145, fatal", "Xid 175", "Xid of an unknown GPU", "Xid that only the memory has",
		"Xid beside an ignored one", "SXid", "switch shuts down",
		"link down", "link down, without a state", "fewer links than peers", "bridge dead since the reboot", "replacement without its bridge", "link errors keep rising",
		"AER", "AER on a bridge", "many replays", "narrower, then idle", "slower since the reboot", "slower, with power alone", "slower replacement",
		"narrower than its peers on a switched board", "slower than its peers on a switched board",
		"port down", "port waits for the subnet manager", "adapter gone", "port down, then unread", "Ethernet port down", "port at half its rate",
		"port flaps by its counter", "port flaps in sight", "symbol errors", "adapter's firmware",
	}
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
	h.acknowledge("") // no cycle has reported them
	h.expect("GPU 1 xid critical reboot", "GPU 1 pcie_errors warning inspect")
	h.acknowledge("GPU-1")
	h.expect()
	h.xid(48)
	h.Bus.GPUs[1].Errors = 2
	h.expect("GPU 1 xid critical reset", "GPU 1 pcie_errors warning inspect")

	h.acknowledge(address(1))
	h.reboot()
	h.xid(48)
	h.expect("GPU 1 xid critical reset", "GPU 1 pcie_errors warning inspect", "GPU 1 recurring warning replace")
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
	h.same([]string{"row_remap_failed on GPU 1 (00000000:3C:00.0): run as root"}, h.view.Health.Unseen)
	h.same(false, h.view.Health.GPUs[1].Unknown)
	for field := range h.gpu().Readings {
		h.gpu().Readings[field].Status = backend.Failed
	}
	h.expect()
	h.same(true, h.view.Health.GPUs[1].Unknown)
}
