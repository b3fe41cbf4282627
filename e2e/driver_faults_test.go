package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

func TestInstanceIDsMeanNothingWhileMIGIsOff(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), "process compute 7 10 0 0", "sample 7 60 5")
	h.startIn(7, session)
	h.run(0).has("my_gpu_process_sm_utilization_ratio 0.6").lacks("nvidia_mig_process_info")
}

func TestJetsonIsUpUnderItsBareUUID(t *testing.T) {
	const uuid = "11111111-2222-5333-8444-555555555555"
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			newHost(t, gpu(0, "uuid "+uuid, "name Orin (nvgpu)")).run(0, backend).has(`nvidia_device_up{minor="0",uuid="` + uuid + `"} 1`)
		})
	}
}

func TestNoSamplesIsNoFailure(t *testing.T) {
	t.Parallel()
	newHost(t, rig.H100s(1), "utilization_samples !6", "power_samples !6").run(0).
		lacks("nvidia_utilization_gpu_average", "nvidia_power_usage_average", "nvidia_read_failed")
}

func TestGPUThatNeedsAResetKeepsItsHealthReadings(t *testing.T) {
	for _, c := range []struct{ backend, call string }{{"nvml", "GetName"}, {"nvml", "GetTotalEnergyConsumption"}, {"dcgm", "GetClockInfo"}} {
		t.Run(c.backend+" "+c.call, func(t *testing.T) {
			t.Parallel()
			newHost(t, rig.H100s(1), "ecc_uncorrected_volatile 2", "recovery 1", "fault nvmlDevice"+c.call+" 16").run(3, "--backend="+c.backend).
				has(`nvidia_error{reason="reset_required"} 1`, "nvidia_ecc_volatile_errors_uncorrected_total 2", "nvidia_recovery_action 1",
					`nvidia_board_info{serial="1650000000001"} 1`).
				lacks("nvidia_temperatures", "nvidia_energy_joules_total", "nvidia_fanspeed", "nvidia_read_failed")
		})
	}
}

func TestDeadGPUKeepsItsSerialUnlessAnotherHasItsMinor(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.run(0)
	h.Scenario(rig.H100s(1), "fault * 15")
	h.run(3).has(`nvidia_board_info{minor="0",serial="1650000000001",vbios_version="96.00.A5.00.01"} 1`)
	h.Scenario(rig.Card("h100", 1), "minor 0", "serial 42")
	h.run(3).has(`nvidia_board_info{serial="42"} 1`).count("nvidia_board_info", 1)
}

func TestNVMLNamesTheGPUsThatDCGMBlanks(t *testing.T) {
	t.Parallel()
	newHost(t, "engine_blank 1", rig.H100s(2), onGPU(7)).run(0, dcgm).
		has("nvidia_info{"+identity(0)+"} 1", "nvidia_info{"+identity(1)+"} 1", `nvidia_compute_processes{minor="1"} 1`,
			`nvidia_driver_info{version="590.48.01"} 1`, `nvidia_read_failed{minor="1",metric="nvidia_temperatures"} 1`).lacks("nvidia_temperatures")
}

func TestGPUThatHungLastTimeDoesNotDelayTheOthers(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(8))
	h.run(0)
	h.Scenario(rig.H100s(8), gpu(3, "fault * hang"))
	h.run(3, shortDeadline).onlyDown(3, "timeout")
	for range 2 {
		h.run(3, "--backend.timeout=1h").onlyDown(3, "timeout").says("as in the cycle before")
	}
}

func TestReadingsOutliveAHeldDriverLock(t *testing.T) {
	const lock = "fault nvmlDeviceGetComputeRunningProcesses_v3 hang"
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(8), onGPU(7))
			h.run(0, backend)
			h.Scenario(lock, rig.H100s(8), onGPU(7), gpu(3, "fault nvmlDeviceGetClockInfo hang"))
			for _, deadline := range []string{shortDeadline, "--backend.timeout=1h"} {
				o := h.run(3, backend, deadline).onlyDown(3, "timeout").lacks("nvidia_compute_processes").
					count(`nvidia_read_failed{metric="nvidia_compute_processes"}`, 7)
				contains(t, o.stderr, "processes are not listed")
			}
		})
	}
}

// Not parallel, like the other tests of stuck workers.
func TestStuckProcessListsCostOneWorkerAndNoReading(t *testing.T) {
	h := newHost(t, rig.H100s(3), gpu(0, "fault nvmlDeviceGetComputeRunningProcesses_v3 wedge"),
		gpu(1, "fault nvmlDeviceGetComputeRunningProcesses_v3 hang"), gpu(2, "fault nvmlDeviceGetPowerUsage hang"))
	h.logCalls()
	h.wedge()
	contains(t, h.run(3).count("nvidia_temperatures", 2).lacks("nvidia_compute_processes").stderr, "processes are not listed")
	same(t, 0, h.countCalls("nvmlDeviceGetComputeRunningProcesses_v3"))
}

func TestStuckWorkerOfDoctorIsItsLast(t *testing.T) {
	h := newHost(t, "fault nvmlInit_v2 wedge", rig.H100s(1))
	h.logCalls()
	h.run(1, "doctor", shortDeadline)
	h.holdTracers()
	contains(t, h.run(1, "doctor", shortDeadline).stdout, "still stuck")
	same(t, 0, len(h.calls()))
}

func TestStuckGPUDoesNotHideTheOthersFromDoctor(t *testing.T) {
	h := newHost(t, rig.H100s(2), "fault nvmlDeviceGetPowerUsage wedge")
	h.logCalls()
	h.wedge()
	contains(t, h.run(1, "doctor").stdout, "GPU 0: NVIDIA H100", "still stuck on it")
	same(t, false, slices.ContainsFunc(h.calls(), func(c call) bool { return c.gpu == 1 }))
}

func TestPausedRunStartsOver(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), "fault nvmlDeviceGetPowerUsage sleep 1000")
	h.logCalls()
	run := startProcess(t, h.Command("--backend.timeout=3s"))
	eventually(t, "the slow call", func() bool { return h.countCalls("nvmlDeviceGetPowerUsage") > 0 })
	rig.Must(run.Process.Signal(syscall.SIGSTOP))
	paused := h.Text() == ""
	time.Sleep(3500 * time.Millisecond)
	h.Scenario(rig.H100s(1), "temperature 70")
	rig.Must(run.Process.Signal(syscall.SIGCONT))
	same(t, 0, exitCode(run.wait()))
	if o := h.parse(h.Text()).has("nvidia_up 1"); paused {
		o.has("nvidia_temperatures 70")
	}
}

func TestDriverMakesItsDirectoryReadableWhateverTheServicesMask(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Scenario("caps_folder "+h.Dir+"/nvidia-caps", rig.H100s(1))
	cmd := h.Command()
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", `umask 077; exec "$@"`, "sh"}, cmd.Args...)
	same(t, 0, h.finish(cmd).code)
	same(t, 0o755, rig.Get(os.Stat(h.Dir+"/nvidia-caps")).Mode().Perm())
}

func TestForbiddenMIGNamesItsCure(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.Card("h200-mig", 0), "fault nvmlDeviceGetMigDeviceHandleByIndex 4")
	h.run(0).says("/dev/nvidia-caps/nvidia-cap2", "`nvidia-smi` as root")
	contains(t, h.run(1, "doctor").stdout, "/dev/nvidia-caps/nvidia-cap2", "`nvidia-smi` as root")
}

func TestDoctorNamesTheCallBehindAFailedReading(t *testing.T) {
	for _, c := range []struct{ backend, fault, problem, call string }{
		{"nvml", "temperature !999", "temperatures", "nvmlDeviceGetTemperature returned 999"},
		{"nvml", "utilization 101", "utilization_gpu", "nvmlDeviceGetUtilizationRates gave no usable value"},
		{"nvml", "fault nvmlDeviceGetProcessUtilization 999", "the processes' utilization", "nvmlDeviceGetProcessUtilization returned 999"},
		{"nvml", "link_tx_kib !999", "NVLinks", "nvmlDeviceGetFieldValues(138) returned 999"},
		{"dcgm", "temperature !999", "temperatures", "dcgmEntitiesGetLatestValues(150) gave no usable value"},
	} {
		t.Run(c.backend+" "+c.fault, func(t *testing.T) {
			t.Parallel()
			report := newHost(t, rig.H100s(1), c.fault).run(1, "doctor", "--backend="+c.backend).stdout
			contains(t, regexp.MustCompile(` +`).ReplaceAllString(report, " "), fmt.Sprintf("PROBLEM cannot read %s\n", c.problem), "note "+c.call+"\n")
		})
	}
}
