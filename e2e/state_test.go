package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func TestSecondRunGivesUpOnALockThatIsHeld(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	before := h.Text()
	h.logCalls()
	h.meter(8, "fault nvmlInit_v2 hang")
	holder := startProcess(t, h.Command("--backend.timeout=1h"))
	eventually(t, "the hang", func() bool { return h.countCalls("nvmlInit_v2") > 0 })
	h.run(1).says("another run has held the lock", h.State, fmt.Sprintf("PID %d,", holder.Process.Pid))
	same(t, before, h.Text())
}

func TestCampaignStateThatCannotBeRead(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	rng := random(t)
	path := h.State + "/state.json"
	whole := rig.ReadFile(path)
	causes := map[string]string{
		"": "cut short", "\x00\x00\x00": "broken", "null": "no format version", "[]": "unexpected layout",
		strings.Replace(whole, `"version":2`, `"version":3`, 1): "a later release",
		`{"version":3,"ledger":"of another shape"}`:             "a later release",
	}
	for range 5 {
		causes[whole[:rng.IntN(len(whole))]] = "cut short"
	}
	for text, cause := range causes {
		rig.WriteFile(path, text)
		h.meter(100)
		h.run(0).says(path, cause, "state.json.unreadable").has("nvidia_up 1").credited(0)
		same(t, text, rig.ReadFile(path+".unreadable"))
		h.meter(108)
		h.run(0).says().credited(8)
	}
}

func TestStateFromAnotherBootIsDropped(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	h.meter(8)
	h.run(0).credited(8)
	h.Write("proc/sys/kernel/random/boot_id", "second-boot\n")
	h.Scenario(rig.H100s(1), joules(20), onGPU(1))
	h.run(0).says().count("nvidia_device_up", 1).has("my_gpu_process_energy_joules 0", "nvidia_tenant_energy_joules_total 0")
}

func TestStateDirectoryThatIsFullOrReadOnly(t *testing.T) {
	for _, c := range diskFaults {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			h := meteredHost(t)
			d := newDisk(t)
			h.State = d.path
			h.run(0)
			h.meter(8)
			h.run(0).credited(8)
			d.shell(c.begin)
			h.meter(20)
			h.run(3).says("cannot save the state", c.cause).
				has(`nvidia_temperatures{minor="1"} 59`, `my_gpu_process_active{pod="train-1"} 1`, `gpu_textfile_collector_success{collector="energy"} 0`).
				lacks("my_gpu_process_energy_joules", "nvidia_tenant_", "nvidia_workload_")
			d.shell(c.end)
			h.meter(40)
			h.run(0).credited(40)
			same(t, []string{"data", "lock", "state.json"}, names(h.State))
		})
	}
}

// The kernel derives the boot's date from the current one. The VM test sets a real clock.
func TestSettingTheDateChangesNoSeries(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	starts := h.run(0).Select("my_gpu_process_start_time_seconds").ByID()
	for i, days := range []int{1, -1} {
		h.Write("proc/stat", fmt.Sprintf("btime %d\n", rig.BootTime+days*86400))
		h.meter(8 + 8*i)
		same(t, starts, h.run(0).credited(8+8*i).Select("my_gpu_process_start_time_seconds").ByID())
	}
}

// writeFixtureState gives the host a past that fills every part of the state.
func (h *host) writeFixtureState() {
	h.startIn(4, "/system.slice/slurmstepd.scope/job_42/step_0")
	h.Write(checkpointPath, strings.ReplaceAll(checkpoint("time-slicing"), firstUUID, rig.UUID(0)))
	(&kernelLog{h: h}).add(4, xidLine(48), xidLine(48))
	h.underSystemd()
	for _, n := range []int{0, 40} {
		h.meter(n, rig.Card("h100", 2), joules(n), onGPU(4), rig.Card("h100", 3), joules(n), "[driver]")
		h.run(0)
	}
	h.meter(40, rig.Card("h100", 2), joules(40), "[driver]")
	h.Start(exporterProcess(exporterPID, "/nonexistent/textfile"))
	h.Out = ""
	h.run(1)
}

func TestReleasedStateOpensWhole(t *testing.T) {
	t.Parallel()
	fixture := rig.Repo("testdata/state/v1.json")
	if _, err := os.Stat(fixture); *update && os.IsNotExist(err) {
		h := meteredHost(t)
		h.writeFixtureState()
		rig.WriteFile(fixture, rig.ReadFile(h.State+"/state.json"))
	}

	// Only /proc is left of that past, so names and counts can only come from the state.
	h := newHost(t)
	for pid := range 3 {
		h.startIn(pid+1, "/")
	}
	rig.WriteFile(h.State+"/state.json", rig.ReadFile(fixture))
	h.meter(40, rig.Card("h100", 2), joules(40), "[driver]")
	h.underSystemd()
	o := h.run(3, "--collector.process.retention=100000h").has(
		`nvidia_device_up{`+identity(3)+`} 0`, `nvidia_energy_unattributed_joules_total{minor="3"} 40`,
		`my_gpu_process_active{pid="4",gpu="2",process_name="python3"} 0`, `my_gpu_process_energy_joules{pid="4"} 40`,
		`my_gpu_process_active{pid="2",pod="train-2",namespace="ml",container="main"} 1`,
		`my_gpu_process_energy_joules{pid="2"} 30`, `my_gpu_process_energy_apportioned_joules_total{pid="3"} 10`,
		`nvidia_workload_energy_joules_total{workload_kind="slurm_job",workload="42",user="user1"} 40`,
		`nvidia_tenant_energy_joules_total{namespace="",user="user1"} 40`, `nvidia_tenant_energy_joules_total{namespace="ml"} 80`,
		`nvidia_xid_errors_total{minor="0",xid="48",class="hardware"} 2`, `metagpu_device_shares{device_index="0"} 4`)
	o.says("fault ended", "cannot write") // and no word of GPU 3, which has been logged
	h.Out = ""
	same(t, "/nonexistent/textfile\n", h.run(0, "where").stdout)
}
