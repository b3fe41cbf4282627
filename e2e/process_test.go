package e2e

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"os/user"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode/utf8"

	"gpu-textfile-collector/e2e/rig"
)

const session = "/user.slice/user-1001.slice/session-1.scope"

func (h *host) startIn(pid int, cgroup string) {
	h.Start(rig.Process{PID: pid, UID: 1001, Start: pid, Name: "python3", Cmdline: "/usr/bin/python3\x00--token=secret", Cgroup: cgroup})
}

// onGPU returns the scenario lines that list the PIDs.
func onGPU(pids ...int) (lines string) {
	for _, pid := range pids {
		lines += fmt.Sprintf("process compute %d 100\n", pid)
	}
	return lines
}

func TestEveryProcessMetric(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2), "minor 9", "process compute 77 300", "process graphics 77 300", "sample 77 85 72")
	pod := rig.NewPod(1, "ml", "train-0", "trainer")
	h.startIn(77, h.Add(pod))
	labels := fmt.Sprintf(`{pid="77",gpu="1",process_name="python3",pod="train-0",namespace="ml",container="trainer",pod_uid=%q,container_id=%q}`, pod.UID, pod.ID)
	workload := `{minor="9",workload_kind="pod",workload="train-0",namespace="ml",user="user1"}`
	h.run(0).says().has(
		"my_gpu_process_active"+labels+" 1", "my_gpu_process_energy_joules"+labels+" 0", "my_gpu_process_memory_used_bytes"+labels+" 314572800",
		"my_gpu_process_sm_utilization_ratio"+labels+" 0.85", "my_gpu_process_memory_utilization_ratio"+labels+" 0.72",
		"my_gpu_process_start_time_seconds"+labels+" 1700000000.77",
		`my_gpu_process_info{pid="77",gpu="1",user="user1",workload_kind="pod",workload="train-0"} 1`,
		"nvidia_workload_memory_used_bytes"+workload+" 314572800", "nvidia_workload_sm_utilization_ratio"+workload+" 0.85",
		`nvidia_compute_processes{minor="9"} 1`, `nvidia_graphics_processes{minor="9"} 1`,
	).count("my_gpu_process_active", 1)
}

func TestHostileNamesPassNodeExporter(t *testing.T) {
	t.Parallel()
	names := []string{`a"b`, `a\b\`, "a\nb", "a\tb", "日本語"[:8], "\xff", "\xfe", ") R 1 (", "", "} 1\n# EOF", "a\rb\x1b"}
	h := newHost(t)
	var pids []int
	for i, name := range names {
		pids = append(pids, 100+i)
		h.Start(rig.Process{PID: 100 + i, UID: 1001, Name: name, Cmdline: name + strings.Repeat("é", 50_000),
			Cgroup: "/system.slice/" + strings.ReplaceAll(name, "\n", "") + ".service"})
	}
	h.Scenario(rig.H100s(1), onGPU(pids...))
	for range 2 { // the second run takes the names from the state
		o := h.run(0, "--collector.metagpu.shares=4").says().count("my_gpu_process_active", len(names)).count("metagpu_process_memory_usage", len(names))
		for i, name := range names {
			same(t, strings.ToValidUTF8(name, "\uFFFD"), o.Select(fmt.Sprintf(`my_gpu_process_active{pid="%d"}`, 100+i))[0].Labels["process_name"])
		}
		for _, s := range o.Metrics {
			for label, value := range s.Labels {
				if len(value) > 256 || !utf8.ValidString(value) {
					t.Errorf("%s has the label %s=%.40q of %d bytes", s.Name, label, value, len(value))
				}
			}
		}
		// Two names that are repaired into one are one workload, and its memory is their sum.
		o.has(`nvidia_workload_memory_used_bytes{workload="` + "\uFFFD" + `.service"} 209715200`)
	}
	h.checkServed()
}

func TestArgumentsReachNoOutput(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(7, 8))
	h.startIn(7, session)
	h.Start(rig.Process{PID: 8, Name: "ray", Cmdline: "ray::Worker --password secret"})
	o := h.run(0, "--collector.metagpu.shares=2", "--log.level=debug").
		has(`metagpu_process_memory_usage{cmdline="/usr/bin/python3"} 100`, `metagpu_process_memory_usage{cmdline="ray::Worker"} 100`)
	h.checkNowhere(o, "secret")
}

func (h *host) checkNowhere(o *output, secrets ...string) {
	h.t.Helper()
	all := h.Text() + o.stdout + o.stderr + rig.ReadFile(h.State+"/state.json")
	for _, secret := range secrets {
		if strings.Contains(all, secret) {
			h.t.Errorf("%q has leaked", secret)
		}
	}
}

func TestProcessThatIsHiddenOrVanishes(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(1, 2, 3, 4), "sample 1 40 4")
	for pid := 2; pid <= 4; pid++ {
		h.startIn(pid, session)
	}
	for _, file := range []string{"status", "cmdline", "cgroup"} {
		h.Remove("proc/2/" + file)
	}
	h.run(0).says().count("my_gpu_process_memory_used_bytes", 4).lacks(`my_gpu_process_start_time_seconds{pid="1"}`).has(
		`my_gpu_process_sm_utilization_ratio{pid="1",process_name=""} 0.4`, `my_gpu_process_info{pid="1",user="",workload=""} 1`,
		`my_gpu_process_active{pid="2",process_name="python3"} 1`, `my_gpu_process_info{pid="3",user="user1"} 1`,
		`gpu_textfile_collector_success{collector="process"} 1`)

	h.End(3)
	h.startIn(1, session)
	h.run(0).says().count("my_gpu_process_active", 4).has(`my_gpu_process_info{pid="3",user="user1"} 1`, `my_gpu_process_info{pid="1",user="user1"} 1`)
}

func TestProcessesWhileTheGPUCannotBeRead(t *testing.T) {
	for _, fault := range []string{"fault * 15", "[driver]\nfault nvmlInit_v2 9"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1), onGPU(1, 2), "sample 1 40 4")
			h.startIn(1, session)
			h.startIn(2, session)
			h.run(0)
			h.End(2)
			h.Scenario(rig.H100s(1), fault)
			h.run(3).has(`my_gpu_process_active{pid="1"} 1`, `my_gpu_process_active{pid="2"} 0`, `my_gpu_process_energy_joules{pid="1"} 0`).
				lacks(`my_gpu_process_sm_utilization_ratio{pid="1"}`, `my_gpu_process_memory_used_bytes{pid="1"}`, "nvidia_workload_memory_used_bytes")
		})
	}
}

func TestDriverQuirksInProcessLists(t *testing.T) {
	const sm, memory = `my_gpu_process_sm_utilization_ratio{pid="7"}`, `my_gpu_process_memory_used_bytes{pid="7"}`
	const noSamples = `nvidia_read_failed{metric="my_gpu_process_sm_utilization_ratio"} 1`
	for name, c := range map[string]struct {
		scenario   string
		has, lacks []string
	}{
		"samples outgrow the buffer once": {onGPU(7) + "sample 7 50 5\nprocess_samples_grow 1", []string{sm + " 0.5"}, []string{"nvidia_read_failed"}},
		"samples keep outgrowing it":      {onGPU(7) + "sample 7 50 5\nprocess_samples_grow 9", []string{noSamples, memory + " 104857600"}, []string{sm}},
		"garbage among samples":           {onGPU(7) + "sample 7 4000 5\nsample 0 9 9\nsample 7 30 5\nsample 7 50 5\nsample 7 99 9 60000", []string{sm + " 0.4"}, nil},
		"only garbage":                    {onGPU(7) + "sample 7 4000 5", []string{noSamples}, []string{sm}},
		"no samples is idle":              {onGPU(7), []string{sm + " 0"}, nil},
		"no sampling is not idle":         {onGPU(7) + "fault nvmlDeviceGetProcessUtilization 3", nil, []string{sm, "nvidia_read_failed"}},
		"unknown memory":                  {"process compute 7 unknown", []string{"my_gpu_process_active 1"}, []string{memory, "nvidia_workload_memory_used_bytes"}},
		"535 with good lists":             {onGPU(7, 8) + "[driver]\ndriver 535.104.05", []string{"nvidia_compute_processes 2"}, nil},
		"535 with bad lists": {onGPU(7, 8) + "[driver]\ndriver 535.86.10",
			[]string{`nvidia_read_failed{metric="nvidia_compute_processes"} 1`, "nvidia_temperatures 59"}, []string{"my_gpu_process_", "nvidia_compute_processes"}},
		"MPS clients": {onGPU(6) + "process mps 7 100\nsample 6 90 9",
			[]string{"nvidia_compute_processes 2", memory + " 104857600"}, []string{"my_gpu_process_sm_utilization_ratio"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newHost(t, rig.H100s(1), c.scenario).run(0).has(c.has...).lacks(c.lacks...)
			if strings.Contains(name, "bad lists") {
				o.says("535.86.10", "upgrade the driver")
			}
		})
	}
}

func TestProcessesBeyondTheCapStillReachTheirWorkload(t *testing.T) {
	t.Parallel()
	const count = 4100
	var lines strings.Builder
	for pid := 1; pid <= count; pid++ {
		fmt.Fprintf(&lines, "process compute %d 1\nsample %d 1 0\n", pid, pid)
	}
	h := newHost(t, rig.H100s(1), lines.String(), joules(0))
	h.Binary = plain
	h.run(0)
	h.Scenario(rig.H100s(1), lines.String(), joules(count))
	h.run(0).count("my_gpu_process_active", 4096).
		has("gpu_textfile_processes_dropped 4", "nvidia_workload_energy_joules_total 4100", fmt.Sprint("nvidia_workload_memory_used_bytes ", count<<20))
}

// onRealRoot reads the machine's own /proc and user names, and nothing of its kernel log or kubelet.
var onRealRoot = []string{"--path.rootfs=/", "--collector.disable-defaults", "--collector.process"}

// ownUser returns the test's user name, or the number where it has none, as in some containers.
func ownUser() string {
	uid := fmt.Sprint(os.Getuid())
	if u, err := user.LookupId(uid); err == nil {
		return u.Username
	}
	return uid
}

func TestRealChildIsResolvedFromTheRealProc(t *testing.T) {
	t.Parallel()
	child := startProcess(t, exec.Command("sleep", "600"))
	started := float64(time.Now().Unix())
	h := newHost(t, rig.H100s(1), onGPU(child.Process.Pid))
	o := h.run(0, onRealRoot...).has(fmt.Sprintf(`my_gpu_process_active{pid="%d",process_name="sleep"} 1`, child.Process.Pid),
		fmt.Sprintf(`my_gpu_process_info{user=%q} 1`, ownUser()))
	if got := o.Sum("my_gpu_process_start_time_seconds"); math.Abs(got-started) > 30 {
		t.Errorf("it started at %v, not at %v", started, got)
	}
	h.Scenario("fault nvmlInit_v2 9")
	h.run(3, onRealRoot...).has("my_gpu_process_active 1")
	rig.Must(child.Process.Signal(syscall.SIGKILL))
	_ = child.wait()
	h.run(3, onRealRoot...).has(`my_gpu_process_active{process_name="sleep"} 0`)
}

func TestDeadDirectoryServiceStallsNoCycle(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(os.Getpid()))
	h.Binary = plain
	h.preload("directory")
	gate := h.Dir + "/directory-is-back"
	h.Env = append(h.Env, "FAKE_DIRECTORY_GATE="+gate)
	number := fmt.Sprintf(`my_gpu_process_info{user="%d"} 1`, os.Getuid())
	h.run(0, onRealRoot...).says().has(number)
	d := h.daemon(onRealRoot...)
	h.awaitCycles(2)
	h.parse(h.Text()).has(number)
	rig.WriteFile(gate, "")
	h.await(fmt.Sprintf(`my_gpu_process_info{user=%q} 1`, ownUser()))
	d.stop()
}

// preload puts a library from testdata/fake in front of libc.
func (h *host) preload(name string) {
	library := h.Dir + "/" + name + ".so"
	rig.Output(rig.Repo("testdata/fake"), "gcc", "-shared", "-fPIC", "-Wall", "-Werror", "-o", library, name+".c", "-ldl")
	h.Env = append(h.Env, "LD_PRELOAD="+library)
}

func TestListThatNeverFitsCostsOnlyTheList(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(7), "fault nvmlDeviceGetComputeRunningProcesses_v3 7")
	h.logCalls()
	h.run(0).has("nvidia_temperatures 59", `nvidia_read_failed{metric="nvidia_compute_processes"} 1`).lacks("nvidia_compute_processes")
	same(t, 1, h.countCalls("nvmlDeviceGetComputeRunningProcesses_v3"))
}
