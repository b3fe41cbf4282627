package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func gpu(n int, lines ...string) string {
	return fmt.Sprintf("[gpu %d]\n%s", n, strings.Join(lines, "\n"))
}

func identity(n int) string { return fmt.Sprintf(`index="%d",minor="%d",uuid="%s"`, n, n, rig.UUID(n)) }

// onlyDown checks that GPU n of eight is down under its own identity, and that the others report.
func (o *output) onlyDown(n int, reason string) *output {
	o.t.Helper()
	return o.has("nvidia_up 1", "nvidia_device_up{"+identity(n)+"} 0", "nvidia_error{"+identity(n)+`,reason="`+reason+`"} 1`).
		count("nvidia_error", 1).count("nvidia_device_up", 8).count("nvidia_temperatures", 7).count("nvidia_pcie_rx_throughput_kb", 7).
		lacks(fmt.Sprintf(`nvidia_temperatures{minor="%d"}`, n), fmt.Sprintf(`nvidia_info{minor="%d"}`, n))
}

func (o *output) allUp() *output {
	o.t.Helper()
	return o.has("nvidia_up 1").lacks("nvidia_error").count("nvidia_temperatures", 8).count("nvidia_device_up", 8)
}

func TestOneOfEightGPUsFailsAndRecovers(t *testing.T) {
	for _, c := range []struct{ backend, fault, reason string }{
		{"nvml", "fault * 15", "lost"},
		{"nvml", "fault nvmlDeviceGetPowerUsage 15", "lost"},
		{"nvml", "fault nvmlDeviceGetFieldValues 16", "reset_required"},
		{"nvml", "fault nvmlDeviceGetHandleByIndex_v2 4", "no_permission"},
		{"nvml", "fault * 999", "unknown"},
		{"nvml", "fault * hang", "timeout"},
		{"nvml", "fault nvmlDeviceGetPcieThroughput hang", "timeout"},
		{"nvml", "absent 1", "missing"},
		{"dcgm", "fault * 15", "lost"},
		{"dcgm", "fault dcgmEntitiesGetLatestValues -18", "lost"},
		{"dcgm", "fault dcgmEntitiesGetLatestValues hang", "timeout"},
		{"dcgm", "absent 1", "missing"},
	} {
		t.Run(c.backend+" "+c.fault, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(8))
			backend := "--backend=" + c.backend
			h.run(0, backend).allUp()
			h.Scenario(rig.H100s(8), gpu(3, c.fault))
			for range 2 {
				h.run(3, backend, shortDeadline).onlyDown(3, c.reason).says(rig.UUID(3), c.reason)
			}
			h.Scenario(rig.H100s(8))
			h.run(0, backend).allUp().says()
		})
	}
}

func TestLostGPUKeepsItsIdentityWhenAnotherHasLeft(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(4))
	h.run(0)
	h.Scenario(rig.H100s(4), gpu(0, "absent 1"))
	h.run(3).has("nvidia_device_count 3", `nvidia_info{index="0",minor="1"} 1`)
	h.Scenario(rig.H100s(4), gpu(0, "absent 1"), gpu(1, "fault * 15"))
	h.run(3).has(`nvidia_error{minor="0",reason="missing"} 1`, `nvidia_error{minor="1",reason="lost"} 1`)
}

func TestGPUThatWasNeverSeenIsDownUnderItsIndex(t *testing.T) {
	t.Parallel()
	newHost(t, rig.H100s(2), "fault * 15").run(3).has(`nvidia_error{index="1",minor="",uuid="",reason="lost"} 1`).count("nvidia_temperatures", 1)
}

func TestGPUWithoutAnyReadingIsDown(t *testing.T) {
	t.Parallel()
	named := "fault * 999\nfault nvmlDeviceGetHandleByIndex_v2 0\nfault nvmlDeviceGetUUID 0\nfault nvmlDeviceGetMinorNumber 0"
	newHost(t, rig.H100s(8), named).run(3).onlyDown(7, "unknown").says("every reading failed")
}

var driverFaults = []struct{ fault, reason, advice string }{
	{"fault nvmlInit_v2 9", "driver_not_loaded", "modprobe nvidia"},
	{"fault nvmlInit_v2 18", "version_mismatch", "reboot"},
	{"fault nvmlInit_v2 4", "no_permission", "run as root"},
	{"fault nvmlDeviceGetCount_v2 999", "unknown", "nvidia-smi"},
	{"fault nvmlInit_v2 hang", "timeout", "--backend.timeout"},
	{"fault nvmlInit_v2 crash", "crashed", "SIGSEGV"},
	{"[gpu 1]\nfault nvmlDeviceGetPowerUsage crash", "crashed", "reinstall"},
}

// driverDown checks that the file gives the reason and holds no reading.
func (o *output) driverDown(reason string) *output {
	o.t.Helper()
	o.has("nvidia_up 0", `nvidia_error{index="",minor="",uuid="",reason="`+reason+`"} 1`).count("nvidia_error", 1)
	for _, s := range o.Select("nvidia_") {
		ours := []string{"nvidia_up", "nvidia_error", "nvidia_device_up", "nvidia_board_info", "nvidia_energy_unattributed_joules_total"}
		if strings.HasPrefix(s.Name, "nvidia_health_") && s.Value != 0 {
			continue
		}
		if !slices.Contains(ours, s.Name) || (s.Name == "nvidia_device_up" && s.Value != 0) {
			o.t.Errorf("the driver is down, yet there is %s %v", s.ID(), s.Value)
		}
	}
	return o
}

func TestDriverFaultReplacesTheFile(t *testing.T) {
	for _, c := range driverFaults {
		t.Run(c.fault, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(2))
			h.run(0)
			h.Scenario(c.fault, rig.H100s(2))
			h.run(3, shortDeadline).driverDown(c.reason).says(c.reason, c.advice).
				has("nvidia_device_up{"+identity(1)+"} 0", `gpu_textfile_collector_success{collector="device"} 0`)
		})
	}
	t.Run("no library", func(t *testing.T) {
		t.Parallel()
		h := newHost(t, rig.H100s(2))
		h.run(0)
		h.Set = rig.NoDriver
		h.run(3).driverDown("library_not_found").says("libnvidia-ml.so.1", "install")
	})
}

func TestHangInShutdownCostsNoReading(t *testing.T) {
	t.Parallel()
	h := newHost(t, "fault nvmlShutdown hang", rig.H100s(8))
	h.logCalls()
	h.run(0).allUp().says()
	eventually(t, "the worker's end", func() bool { return gone(h.calls()[0].pid) })
}

func gone(pid int) bool { return rig.State(pid) == "" || rig.State(pid) == "Z" }

func TestDaemonOutlivesEveryFaultAndLogsEachOnce(t *testing.T) {
	for _, mode := range []string{"--no-backend.keep-open", "--backend.keep-open"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, "fault nvmlInit_v2 9", rig.H100s(8))
			d := h.daemon(shortDeadline, mode)
			h.await(`nvidia_error{reason="driver_not_loaded"} 1`)
			h.awaitCycles(3)
			faults := append(slices.Clone(driverFaults[3:]), struct{ fault, reason, advice string }{gpu(3, "fault * 15"), "lost", ""})
			for _, c := range faults {
				h.Scenario(rig.H100s(8))
				h.await("nvidia_up 1", "nvidia_device_up{"+identity(3)+"} 1").allUp()
				// A worker that stays open does not initialize again.
				h.Scenario(strings.Replace(c.fault, "nvmlInit_v2", "nvmlDeviceGetCount_v2", 1), rig.H100s(8))
				h.await(`nvidia_error{reason="` + c.reason + `"} 1`)
			}
			h.awaitCycles(3)
			h.Scenario(rig.H100s(8))
			h.await("nvidia_device_up{" + identity(3) + "} 1").allUp()
			h.awaitCycles(1)
			log := d.stop()
			same(t, []int{6, 6, 12}, []int{strings.Count(log, "level=ERROR"), strings.Count(log, "fault ended"), strings.Count(log, "\n")})
		})
	}
}

func TestDaemonFindsALibraryThatIsInstalledLater(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(8))
	h.Libraries = h.Dir
	library := h.Dir + "/" + h.Set + "/libnvidia-ml.so.1"
	rig.WriteFile(library, "")
	d := h.daemon()
	h.await(`nvidia_error{reason="library_not_found"} 1`)
	rig.WriteFile(library, rig.ReadFile(buildDir+"/"+h.Set+"/libnvidia-ml.so.1"))
	h.await("nvidia_up 1").allUp()
	d.stop()
}

func TestDaemonHoldsNoDriverHandleBetweenCycles(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	h.logCalls()
	d := startProcess(t, h.Command("--interval=1h"))
	h.await("nvidia_up 1")
	eventually(t, "the worker's end", func() bool { return len(rig.Children(d.Process.Pid)) == 0 })
	same(t, 1, h.countCalls("nvmlShutdown"))
	if strings.Contains(rig.ReadFile(fmt.Sprintf("/proc/%d/maps", d.Process.Pid)), "libnvidia") {
		t.Error("the daemon itself has loaded the library")
	}
	same(t, "", d.stop())
}

func TestKeepOpenUsesOneWorker(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.logCalls()
	d := h.daemon("--backend.keep-open")
	h.await("nvidia_temperatures 59")
	h.Scenario(rig.H100s(1), "temperature 70")
	h.await("nvidia_temperatures 70")
	same(t, []int{1, 0}, []int{h.countCalls("nvmlInit_v2"), h.countCalls("nvmlShutdown")})
	d.stop()
}

func TestSIGTERMDuringAHangPublishesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.run(0)
	before := h.Text()
	h.Scenario(rig.H100s(1), "fault nvmlDeviceGetPowerUsage hang")
	h.logCalls()
	d := h.daemon("--backend.timeout=1h")
	eventually(t, "the hang", func() bool { return h.countCalls("nvmlDeviceGetPowerUsage") > 0 })
	same(t, "", d.stop())
	same(t, before, h.Text())
}

func TestTimerLogsAFaultOnceAndARunByHandAlwaysShowsIt(t *testing.T) {
	t.Parallel()
	byHand := newHost(t, rig.H100s(2), "fault * 15")
	timer := &host{new(*byHand.Host), t}
	timer.underSystemd()
	byHand.run(3).says("lost")
	timer.run(3).says("lost")
	timer.run(3).says()
	byHand.run(3).says("lost")

	timer.Scenario("fault nvmlInit_v2 9")
	timer.run(3).says("driver_not_loaded") // and no word that the GPU is back
	timer.Scenario(rig.H100s(2))
	same(t, 2, strings.Count(timer.run(0).stderr, "fault ended"))
	timer.run(0).says()
}

func TestSlowStartWithoutPersistenceModeNamesBothCures(t *testing.T) {
	t.Parallel()
	newHost(t, "fault nvmlInit_v2 sleep 1100", rig.Card("geforce", 0)).run(0).says("nvidia-persistenced", "--backend.keep-open")
	newHost(t, "fault nvmlInit_v2 sleep 1100", rig.Card("h100", 0)).run(0).says()
}

// release lets the unkillable workers die.
func (h *host) release(tracers []call) {
	for _, c := range tracers {
		_ = syscall.Kill(c.gpu, syscall.SIGKILL)
		eventually(h.t, "the stuck worker's end", func() bool {
			threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", c.pid))
			return len(threads) <= 1
		})
	}
}

// wedge runs a cycle that leaves an unkillable worker behind, and returns what holds it.
func (h *host) wedge() (*output, []call) {
	h.t.Helper()
	h.forgetCalls()
	return h.run(3, shortDeadline), h.holdTracers()
}

// holdTracers returns what keeps the last run's worker from dying, until the test ends.
func (h *host) holdTracers() []call {
	h.t.Helper()
	tracers := slices.DeleteFunc(h.calls(), func(c call) bool { return c.name != "tracer" })
	h.t.Cleanup(func() { h.release(tracers) })
	if len(tracers) != 1 || gone(tracers[0].gpu) {
		needs(h.t, "ptrace", fmt.Errorf("no tracer holds the worker: %v", tracers))
	}
	h.forgetCalls()
	return tracers
}

// The tests of stuck workers are not parallel: a run whose state is lost counts those of the whole machine.
func TestStuckWorkersNeverPileUp(t *testing.T) {
	h := newHost(t, rig.H100s(8))
	h.logCalls()
	h.run(0)
	h.Scenario(rig.H100s(8), gpu(3, "fault nvmlDeviceGetPowerUsage wedge"))
	o, first := h.wedge()
	o.onlyDown(3, "timeout")

	h.Scenario(rig.H100s(8))
	h.run(3).onlyDown(3, "timeout").says("still stuck")
	if slices.ContainsFunc(h.calls(), func(c call) bool { return c.gpu == 3 }) {
		t.Error("the GPU was tried again")
	}

	h.Scenario(rig.H100s(8), gpu(0, "absent 1")) // the hung GPU moves to another index
	h.run(3).has(`nvidia_error{minor="3",reason="timeout"} 1`, `nvidia_temperatures{minor="4"} 59`).count("nvidia_temperatures", 6)

	h.Scenario(rig.H100s(8), gpu(5, "fault nvmlDeviceGetHandleByIndex_v2 wedge"))
	o, second := h.wedge()
	o.count("nvidia_temperatures", 6)
	h.Scenario("fault nvmlInit_v2 wedge", rig.H100s(8))
	_, third := h.wedge()

	h.Scenario(rig.H100s(8))
	h.run(3).driverDown("timeout").says("not tried", "still stuck")
	same(t, 0, len(h.calls()))

	h.release(slices.Concat(first, third))
	h.run(3).onlyDown(5, "timeout")
	h.release(second)
	h.run(0).allUp()
}

func TestStuckWorkersDoNotPileUpWithoutAState(t *testing.T) {
	h := newHost(t, "fault nvmlInit_v2 wedge", rig.H100s(1))
	h.logCalls()
	h.State = h.Dir + "/scenario/impossible"
	for range 3 {
		h.wedge()
	}
	contains(t, h.run(3).driverDown("timeout").stderr, "still stuck")
	same(t, 0, len(h.calls()))
}
