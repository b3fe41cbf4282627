package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// These tests hold the collector to the limits that keep it from disturbing the driver.

const callBudget = 45

func TestCallsThatMustNotOverlapNeverDo(t *testing.T) {
	for _, args := range [][]string{{"--collector.profiling"}, {dcgm}} {
		t.Run(args[0], func(t *testing.T) {
			t.Parallel()
			h := newHost(t, "call_ms 3", rig.H100s(7), rig.Card("h200-mig", 7))
			h.run(0, args...).count("nvidia_temperatures", 8).lacks("nvidia_read_failed")
		})
	}
}

// With every throughput call hung, eight can have begun only if no GPU waits for another.
func TestGPUsAreReadInParallelWithOneCallEach(t *testing.T) {
	t.Parallel()
	h := newHost(t, "fault nvmlDeviceGetPcieThroughput hang", rig.H100s(8))
	h.logCalls()
	h.run(3, shortDeadline)
	same(t, 8, h.countCalls("nvmlDeviceGetPcieThroughput"))
}

func TestCallsThatLockAllGPUsComeLast(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, "driver 535.183.01", rig.H100s(4), gpu(2, "fault nvmlDeviceGetPcieThroughput sleep 100"))
			h.logCalls()
			h.run(0, backend)
			calls := h.calls()
			firstGlobal := slices.IndexFunc(calls, func(c call) bool { return len(matches(`(RunningProcesses|Samples|ProcessUtil|LinkState)`, c.name)) > 0 })
			for _, c := range calls[firstGlobal:] {
				if len(matches(`(RunningProcesses|Samples|ProcessUtil|LinkState|FieldValues|Inforom|Shutdown|StopEmbedded)`, c.name)) == 0 {
					t.Errorf("%s on GPU %d comes after %s", c.name, c.gpu, calls[firstGlobal].name)
				}
			}
		})
	}
}

func TestGPUThatHangsWithALockCostsTheOthersOnlyWhatNeedsIt(t *testing.T) {
	for _, c := range []struct{ flag, call, blocked string }{
		{"--backend=nvml", "nvmlDeviceGetFieldValues", "nvidia_recovery_action"},
		{"--collector.profiling", "nvmlGpmSampleGet", "nvidia_profiling_sm_activity_ratio"},
		{dcgm, "nvmlDeviceGetFieldValues", "nvidia_recovery_action"},
	} {
		t.Run(c.flag, func(t *testing.T) {
			t.Parallel()
			h := newHost(t)
			// The others are slow to start, so GPU 3 is the first at the lock.
			h.Scenario("fault nvmlDeviceGetEccMode sleep 200", "fault nvmlDeviceGetHandleByUUID sleep 200", rig.H100s(8),
				gpu(3, "fault nvmlDeviceGetEccMode 0", "fault nvmlDeviceGetHandleByUUID 0", "fault "+c.call+" hang"))
			const deadline = "--backend.timeout=4s"
			h.run(3, c.flag, deadline).onlyDown(3, "timeout").
				count("nvidia_ecc_errors_uncorrected_total", 7).count("nvidia_energy_joules_total", 7).count("nvidia_compute_processes", 7).
				lacks(c.blocked, `nvidia_unsupported{metric="nvidia_ecc_errors_uncorrected_total"}`).
				count(`nvidia_read_failed{metric="`+c.blocked+`"}`, 7)

			// From then on it is read last.
			h.run(3, c.flag, deadline).onlyDown(3, "timeout").count(c.blocked, 7).count("nvidia_nvlink_up", 7*18).lacks("nvidia_read_failed")
		})
	}
}

func TestLinkThatSleepsIsUp(t *testing.T) {
	t.Parallel()
	newHost(t, rig.H100s(1), "links_asleep 1", "links_down 2").run(0).
		has(`nvidia_nvlink_up{link="0"} 1`, `nvidia_nvlink_up{link="1"} 0`).lacks(`nvidia_nvlink_receive_bytes_total{link="1"}`)
}

func TestOldDriversGiveTheSameLinksAndECC(t *testing.T) {
	t.Parallel()
	card := rig.H100s(1) + "links_down 4\necc_corrected 7"
	want := newHost(t, card).run(0)
	for version, set := range map[string]string{"470.256.02": rig.Old470, "535.183.01": rig.Current} {
		h := newHost(t, "driver "+version, card)
		h.Set = set
		got := h.run(0)
		for _, prefix := range []string{"nvidia_nvlink_", "nvidia_ecc_"} {
			same(t, want.Select(prefix).ByID(), got.Select(prefix).ByID())
		}
	}
}

// busyH100 has processes in all three lists, and more than the binding's first buffer holds.
func busyH100() string {
	return rig.H100s(1) + "process compute 1 1\nprocess compute 2 1\nprocess mps 3 1\nprocess graphics 4 1\nsample 1 50 5"
}

func TestSteadyCycleKeepsTheCallBudgetAndLosesNoSeries(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, busyH100())
			h.logCalls()
			first := h.run(0, backend)
			h.forgetCalls()
			same(t, first.ByID(moving...), h.run(0, backend).ByID(moving...))
			h.checkBudget(1)

			d := h.daemon(backend, "--backend.keep-open-while-busy")
			h.awaitCycles(1)
			h.forgetCalls()
			h.awaitCycles(5)
			d.stop()
			h.checkBudget(h.countCalls("nvmlDeviceGetCount_v2") + 1)
		})
	}
}

func (h *host) checkBudget(cycles int) {
	h.t.Helper()
	calls := slices.DeleteFunc(h.calls(), func(c call) bool { return c.gpu != 0 })
	if len(calls) == 0 || len(calls) > callBudget*cycles {
		h.t.Errorf("%d calls in %d cycles: %v", len(calls), cycles, calls)
	}
}

// editState changes the saved state, if there is one.
func (h *host) editState(edit func(state map[string]any)) {
	text := rig.ReadFile(h.State + "/state.json")
	if text == "" {
		return
	}
	var state map[string]any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	rig.Must(decoder.Decode(&state))
	edit(state)
	rig.WriteFile(h.State+"/state.json", string(rig.Get(json.Marshal(state))))
}

func (h *host) forgetSlowReadings() {
	h.editState(func(state map[string]any) { delete(state, "slow_readings") })
}

func TestSlowReadingsAreReadAgainWhenTheyMayHaveChanged(t *testing.T) {
	const changed = "clock_sm_max 1500\nvbios 97.00"
	for name, event := range map[string]func(h *host, backend string) (scenario string){
		"five minutes": func(h *host, _ string) string {
			h.editState(func(state map[string]any) {
				entry := state["slow_readings"].(map[string]any)[rig.UUID(0)].(map[string]any)
				earlier := time.Duration(rig.Get(entry["since_ns"].(json.Number).Int64())) - 5*time.Minute
				entry["since_ns"] = earlier
				entry["last_cycle_ns"] = earlier
			})
			return ""
		},
		"an Xid": func(h *host, _ string) string {
			h.Write("dev/kmsg", "4,1,1000,-;NVRM: Xid (PCI:0000:3b:00): 63, pid=1, name=a, Row Remapper\n")
			return ""
		},
		"another driver": func(*host, string) string { return "driver 595.91.07" },
		"down": func(h *host, backend string) string {
			h.Scenario(rig.H100s(1), "fault * 15")
			h.run(3, backend)
			return ""
		},
	} {
		for _, backend := range backends {
			t.Run(name+" "+backend, func(t *testing.T) {
				t.Parallel()
				h := newHost(t, rig.H100s(1))
				h.run(0, backend)
				h.Scenario(rig.H100s(1), changed, "temperature 70")
				h.run(0, backend).has("nvidia_temperatures 70", "nvidia_clock_sm_max_mhz 1980", `nvidia_board_info{vbios_version="96.00.A5.00.01"} 1`)
				h.Scenario(event(h, backend), rig.H100s(1), changed)
				h.run(0, backend).has("nvidia_clock_sm_max_mhz 1500", `nvidia_board_info{vbios_version="97.00"} 1`)
			})
		}
	}
}

func TestSlowReadingsDoNotKeepADeadGPUUp(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(8))
	h.run(0)
	h.Scenario(rig.H100s(8), "fault * 999\nfault nvmlDeviceGetHandleByIndex_v2 0\nfault nvmlDeviceGetUUID 0\nfault nvmlDeviceGetMinorNumber 0")
	h.run(3).onlyDown(7, "unknown").lacks(`nvidia_clock_sm_max_mhz{minor="7"}`)
}

// openDrivers is how many workers have started the driver and not shut it down.
func (h *host) openDrivers() int { return h.countCalls("nvmlInit_v2") - h.countCalls("nvmlShutdown") }

func TestKeepOpenWhileBusyClosesAnIdleOrSickHost(t *testing.T) {
	busy := rig.H100s(2) + "process compute 7 100"
	for name, scenario := range map[string]string{
		"idle":           rig.H100s(2),
		"pending remap":  busy + "\n" + gpu(0, "remap_pending 1"),
		"asks to reboot": busy + "\n" + gpu(0, "recovery 2"),
		"down":           busy + "\n" + gpu(0, "fault * 999"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, scenario)
			h.logCalls()
			d := startProcess(t, h.Command("--interval=1h", "--backend.keep-open-while-busy"))
			h.await("nvidia_up 1")
			eventually(t, "the worker's end", func() bool { return len(rig.Children(d.Process.Pid)) == 0 })
			same(t, []int{1, 0}, []int{h.countCalls("nvmlInit_v2"), h.openDrivers()})
			d.stop()
		})
	}
	t.Run("busy, then idle", func(t *testing.T) {
		t.Parallel()
		h := newHost(t, busy, gpu(0, "clock_events 0x80")) // a warning that no reset cures
		h.logCalls()
		d := h.daemon("--backend.keep-open-while-busy")
		h.awaitCycles(5)
		same(t, []int{1, 1}, []int{h.countCalls("nvmlInit_v2"), h.openDrivers()})
		h.Scenario(rig.H100s(2))
		eventually(t, "a worker for each cycle", func() bool { return h.countCalls("nvmlShutdown") >= 3 })
		same(t, "", d.stop())
	})
}

func TestKeepOpenWhileBusyRefusesWhatDefeatsIt(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for flags, cause := range map[string]string{
		"--backend.keep-open":                             "exclude each other",
		"--backend.let-sleep":                             "exclude each other",
		"--no-collector.health":                           "needs the health collector",
		"--collector.disable-defaults --collector.health": "lists processes",
	} {
		h.run(2, append(strings.Fields(flags), "--backend.keep-open-while-busy")...).says(cause)
	}
}

func TestDoctorRecommendsKeepingASlowDriverOpen(t *testing.T) {
	t.Parallel()
	const flag = "--backend.keep-open-while-busy"
	h := newHost(t, "start_ms_per_gpu 50", rig.H100s(8))
	contains(t, h.finish(h.Command("doctor")).stdout, "add "+flag+" to ARGS", "systemctl enable --now gpu-textfile-collector-daemon.service")
	report := h.finish(h.Command("doctor", flag)).stdout
	contains(t, report, "keeps it open while the host is busy")
	same(t, false, strings.Contains(report, "add "+flag))
}

func TestOperatorsDriverWithoutDeviceNodesNamesTheChart(t *testing.T) {
	t.Parallel()
	h := newHost(t, "fault nvmlInit_v2 9")
	h.Write("run/nvidia/driver/dev/nvidiactl", "")
	o := h.run(3).driverDown("driver_not_loaded").says("/run/nvidia/driver/dev", "Helm chart")
	same(t, false, strings.Contains(o.stderr, "modprobe"))
	contains(t, h.run(2, "check").stdout, "Helm chart")

	h.Write("dev/nvidiactl", "")
	h.run(3).says("modprobe")
}

func TestRecordingTimesEachCall(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), "fault nvmlDeviceGetPowerUsage sleep 30")
	line := h.run(0, "record", "--cycles=1").stdout
	took := matches(`"name":"nvmlDeviceGetPowerUsage","took_ns":(\d+)`, line)
	same(t, 1, len(took))
	same(t, true, rig.Get(time.ParseDuration(took[0]+"ns")) >= 30*time.Millisecond)
	contains(t, line, `"name":"nvmlDeviceGetUUID"`)
}
