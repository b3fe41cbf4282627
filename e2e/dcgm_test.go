package e2e

import (
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

const (
	dcgm = "--backend=dcgm"
	// The fake library only compares the address with its scenario, and opens no socket.
	engineAddress = "127.0.0.1:5555"
)

func allCards() string {
	return strings.Join([]string{
		rig.Card("h100", 0), captured["h100"], rig.Card("geforce", 1), captured["geforce"], rig.Card("h200-mig", 2), captured["h200-mig"],
		rig.Card("h100", 3), "temperature !999", "power_mw !4", "links_down 2", "ecc_corrected 5000000000",
	}, "\n")
}

func TestBothBackendsGiveTheSameMetrics(t *testing.T) {
	t.Parallel()
	differ := append([]string{"gpu_textfile_backend_info"}, varying...)
	const shares = "--collector.metagpu.shares=4"
	want := newHost(t, allCards()).run(0, shares).count("nvidia_info", 4).ByID(differ...)
	for _, address := range []string{"", engineAddress, "/run/hostengine.sock"} {
		h := newHost(t, "hostengine "+address, allCards())
		h.logCalls()
		same(t, want, h.run(0, dcgm, shares, "--backend.dcgm.address="+address).says().has(`gpu_textfile_backend_info{backend="dcgm"} 1`).ByID(differ...))
		same(t, 0, h.countCalls("nvmlDeviceGetTemperature")+h.countCalls("nvmlDeviceGetPowerUsage")+h.countCalls("nvmlDeviceGetTotalEnergyConsumption"))
		same(t, address == "", h.countCalls("dcgmStartEmbedded") == 1)
	}
}

func TestDCGMGivesMemoryInWholeMebibytes(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), "memory_used 1.5")
	h.run(0).has("nvidia_memory_used 1572864")
	h.run(0, dcgm).has("nvidia_memory_used 1048576")
}

func TestNoFallbackWithoutDCGM(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.logCalls()
	for _, h.Set = range []string{rig.NoDCGM, rig.NoDriver} {
		h.run(3, dcgm).driverDown("library_not_found").says("libdcgm.so.4")
	}
	same(t, 0, len(h.calls()))
}

func TestDCGMFaultsArePublishedAndRecoveredFrom(t *testing.T) {
	const engine = "hostengine " + engineAddress
	for _, mode := range []string{"--no-backend.keep-open", "--backend.keep-open"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(8))
			d := h.daemon(dcgm, "--backend.dcgm.address="+engineAddress, shortDeadline, mode)
			h.await(`nvidia_error{reason="hostengine_unreachable"} 1`).driverDown("hostengine_unreachable")
			for _, c := range []struct{ fault, reason string }{
				{"hostengine dropped", "hostengine_unreachable"},
				{gpu(3, "fault dcgmEntitiesGetLatestValues -21"), "hostengine_unreachable"},
				{"fault dcgmGetEntityGroupEntities hang", "timeout"},
				{"fault dcgmEntitiesGetLatestValues crash", "crashed"},
				{gpu(3, "fault * 15"), "lost"},
				{"", ""},
			} {
				h.Scenario(engine, rig.H100s(8))
				h.await("nvidia_up 1", "nvidia_device_up{"+identity(3)+"} 1").allUp()
				h.Scenario(engine, c.fault, rig.H100s(8))
				if c.reason == "lost" {
					h.await(`nvidia_error{reason="lost"} 1`).onlyDown(3, "lost")
				} else if c.reason != "" {
					h.await(`nvidia_error{reason="` + c.reason + `"} 1`).driverDown(c.reason)
				}
			}
			contains(t, d.stop(), engineAddress, "systemctl start nvidia-dcgm")
		})
	}
}

func TestDCGMWithoutADriverOrWithoutNVML(t *testing.T) {
	t.Parallel()
	newHost(t, "fault nvmlInit_v2 9", rig.H100s(1)).run(3, dcgm).driverDown("driver_not_loaded")
	newHost(t, "fault nvmlInit_v2 18", rig.H100s(1), onGPU(7)).run(0, dcgm).says("no processes", "reboot").
		has("nvidia_temperatures 59", `nvidia_read_failed{metric="nvidia_clock_graphics_mhz"} 1`).
		lacks("nvidia_compute_processes", "nvidia_clock_graphics_mhz")
}

func TestDCGMProfilingComesFromAWatch(t *testing.T) {
	t.Parallel()
	want := newHost(t, allCards()).run(0, "--collector.profiling")
	h := newHost(t, allCards())
	h.logCalls()
	d := h.daemon(dcgm, "--backend.keep-open", "--collector.profiling")
	got := h.await(`nvidia_profiling_sm_activity_ratio{minor="0"} 0.9`, `nvidia_profiling_sm_activity_ratio{minor="3"} 0.9`,
		`nvidia_mig_profiling_sm_activity_ratio{gpu_instance="2"} 0.45`)
	for _, prefix := range []string{"nvidia_profiling_", "nvidia_mig_", "nvidia_pcie_", "nvidia_read_failed"} {
		same(t, want.Select(prefix).ByID(), got.Select(prefix).ByID())
	}
	same(t, []int{4, 0}, []int{h.countCalls("dcgmWatchFields"), h.countCalls("nvmlGpmSampleGet")})

	// An engine that has stopped sampling goes on serving its last value.
	h.Scenario(allCards(), gpu(0, "activity_age_ms 60000"))
	h.await(`nvidia_read_failed{minor="0",metric="nvidia_profiling_sm_activity_ratio"} 1`).
		lacks(`nvidia_profiling_{minor="0"}`).has(`nvidia_pcie_rx_throughput_kb{minor="0"} 6346`)
	d.stop()
}
