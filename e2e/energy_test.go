package e2e

import (
	"fmt"
	"math"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// joules sets the energy counter to that much above a starting value.
func joules(n int) string { return fmt.Sprint("energy_mj ", 7_000_000_000+1000*n) }

func energy(pid, all, apportioned int) []string {
	return []string{
		fmt.Sprintf(`my_gpu_process_energy_joules{pid="%d"} %d`, pid, all),
		fmt.Sprintf(`my_gpu_process_energy_apportioned_joules_total{pid="%d"} %d`, pid, apportioned),
	}
}

func TestEnergyIsTheSameFromTimerAndDaemon(t *testing.T) {
	for _, mode := range []string{"timer", "timer --backend=dcgm", "daemon", "daemon --backend.keep-open"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1), joules(0))
			var how, flag string
			if n, _ := fmt.Sscan(mode, &how, &flag); n == 1 {
				flag = "--backend=nvml"
			}
			if how == "daemon" {
				defer h.daemon(flag).stop()
			}
			step := func(counter int, lines ...string) *output {
				h.Scenario(append([]string{rig.H100s(1), joules(counter)}, lines...)...)
				if how == "timer" {
					return h.run(0, flag).says()
				}
				h.awaitCycles(2)
				return h.parse(h.Text())
			}
			pod := rig.NewPod(1, "ml", "train-0", "main")
			h.startIn(1, h.Add(pod))
			h.startIn(2, "/system.slice/slurmstepd.scope/job_42/step_0")

			step(0)
			step(5).has("nvidia_energy_unattributed_joules_total 5")
			step(5, onGPU(1))
			step(105, onGPU(1), "sample 1 10 1").has(energy(1, 100, 0)...)
			step(505, onGPU(1, 2), "sample 1 30 1", "sample 2 10 1").has(energy(1, 400, 300)...).has(energy(2, 100, 100)...)

			h.End(1)
			h.Remove(pod.LinkPath())
			step(505, onGPU(2))
			o := step(555, onGPU(2)).has(energy(2, 150, 100)...).has(
				`my_gpu_process_active{pid="1",pod="train-0"} 0`, `my_gpu_process_energy_joules{pid="1",pod="train-0"} 400`,
				`my_gpu_process_sm_utilization_ratio{pid="1"} 0`, `my_gpu_process_memory_used_bytes{pid="1"} 0`,
				`nvidia_workload_energy_joules_total{workload="train-0"} 400`, `nvidia_workload_energy_joules_total{workload="42"} 150`,
				`nvidia_tenant_energy_joules_total{namespace="ml",user="user1"} 400`, "nvidia_energy_unattributed_joules_total 5")
			if o.Sum(`nvidia_workload_gpu_seconds_total{workload="42"}`) <= 0 {
				t.Error("the job has no GPU seconds")
			}
		})
	}
}

func TestEndedProcessGoesAfterTheRetentionAndItsTenantStays(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(1), joules(0))
	h.startIn(1, h.Add(rig.NewPod(1, "ml", "train-0", "main")))
	h.run(0)
	h.Scenario(rig.H100s(1), onGPU(1), joules(9))
	h.run(0)
	h.Scenario(rig.H100s(1), joules(9))
	const retention = "--collector.process.retention=500ms"
	h.run(0, retention).has(`my_gpu_process_active{pod="train-0"} 0`, "my_gpu_process_energy_joules 9", "nvidia_workload_energy_joules_total 9")
	var o *output
	eventually(t, "the end of the retention", func() bool {
		o = h.run(0, retention)
		return len(o.Select("my_gpu_process_active")) == 0
	})
	o.lacks("my_gpu_process_", "nvidia_workload_").has(`nvidia_tenant_energy_joules_total{namespace="ml"} 9`)
}

func TestReusedPIDStartsFromZero(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(1), joules(0))
	h.startIn(1, session)
	h.run(0)
	h.Scenario(rig.H100s(1), onGPU(1), joules(9))
	h.run(0).has("my_gpu_process_energy_joules 9")
	h.Start(rig.Process{PID: 1, UID: 1002, Start: 500, Name: "python3", Cgroup: session})
	h.run(0).has("my_gpu_process_energy_joules 0", "my_gpu_process_active 1", `my_gpu_process_info{user="user2"} 1`,
		`nvidia_tenant_energy_joules_total{user="user1"} 9`)
}

func TestEnergyOfSharers(t *testing.T) {
	const (
		mps = "process compute 1 30\nprocess mps 2 100\nprocess mps 3 300\nsample 1 50 5"
		mig = "process compute 2 100 2 0\nprocess compute 3 300 2 0"
	)
	for name, c := range map[string]struct {
		card, processes, flag string
		second, third         int
	}{
		"MPS":            {"h100", mps, "--backend=nvml", 20, 60},
		"MIG":            {"h200-mig", mig, "--backend=nvml", 20, 60},
		"MIG under DCGM": {"h200-mig", mig, "--backend=dcgm", 20, 60},
		"a transcoder":   {"h100", "process compute 2 100\nprocess compute 3 2000\nsample 2 0 0 0 100 0", "--backend=nvml", 80, 0},
		"exclude":        {"h100", onGPU(2, 3) + "sample 2 50 5", "--collector.energy.shared=exclude", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.Card(c.card, 0), c.processes, joules(0))
			h.startIn(2, session)
			h.startIn(3, session)
			h.run(0, c.flag)
			h.Scenario(rig.Card(c.card, 0), c.processes, joules(80))
			h.run(0, c.flag).has(energy(2, c.second, c.second)...).has(energy(3, c.third, c.third)...).has(
				fmt.Sprint(`nvidia_tenant_energy_joules_total{user="user1"} `, c.second+c.third),
				fmt.Sprint("nvidia_energy_unattributed_joules_total ", 80-c.second-c.third))
		})
	}
}

func TestMIGInstancesAreBilledByTheirSize(t *testing.T) {
	t.Parallel()
	const processes = "process compute 1 100 2 0\nprocess compute 2 100 9 0" // 3 slices and 1
	flags := []string{"--collector.disable-defaults", "--collector.workload"}
	h := newHost(t, rig.Card("h200-mig", 0), processes, joules(0))
	h.startIn(1, "/system.slice/large.service")
	h.startIn(2, "/system.slice/small.service")
	h.run(0, flags...)
	h.Scenario(rig.Card("h200-mig", 0), processes, joules(80))
	var large, small float64
	eventually(t, "enough GPU time to compare", func() bool {
		o := h.run(0, flags...).has(
			`nvidia_workload_energy_joules_total{workload="large.service"} 60`, `nvidia_workload_energy_joules_total{workload="small.service"} 20`)
		large = o.Sum(`nvidia_workload_gpu_seconds_total{workload="large.service"}`)
		small = o.Sum(`nvidia_workload_gpu_seconds_total{workload="small.service"}`)
		return small >= 0.01
	})
	if math.Abs(large-3*small) > 0.004 { // each is cut to whole milliseconds
		t.Errorf("3 slices got %v s, and 1 slice %v s", large, small)
	}
}

func TestPodWhoseNameComesLateHasOneAccount(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(1), joules(0))
	pod := rig.NewPod(1, "ml", "train-0", "main")
	h.startIn(1, h.Add(pod))
	h.Remove("var/log")
	h.run(0)
	h.Scenario(rig.H100s(1), onGPU(1), joules(100))
	h.run(0).has(fmt.Sprintf("nvidia_workload_memory_used_bytes{workload=%q} 104857600", pod.UID)).
		lacks("my_gpu_process_energy_joules", "nvidia_workload_energy_", "nvidia_workload_gpu_seconds_total", "nvidia_tenant_energy_")
	h.Add(pod)
	h.Scenario(rig.H100s(1), onGPU(1), joules(300))
	h.run(0).count("nvidia_workload_energy_joules_total", 1).count("nvidia_tenant_energy_joules_total", 1).has(
		`my_gpu_process_energy_joules{pod="train-0"} 300`, `nvidia_workload_energy_joules_total{workload="train-0"} 300`,
		`nvidia_tenant_energy_joules_total{namespace="ml"} 300`)
}

func TestReusedPIDHasOneInfoSeries(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(1))
	h.startIn(1, session)
	h.run(0)
	h.Start(rig.Process{PID: 1, UID: 1002, Start: 500, Name: "ffmpeg", Cgroup: session})
	h.run(0).count("my_gpu_process_active", 2).count("my_gpu_process_info", 1).has(`my_gpu_process_info{user="user2"} 1`)
}

func TestCardWithoutACounterHasNoEnergySeries(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(1), "energy_mj !3")
	h.run(0)
	h.run(0).has("my_gpu_process_active 1").lacks("my_gpu_process_energy_", "my_gpu_process_energy_joules", "nvidia_energy_",
		"nvidia_workload_energy_", "nvidia_tenant_energy_", "nvidia_read_failed")
}

func TestRunWithOtherCollectorsLeavesTheAccountsAlone(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(1), joules(0))
	h.startIn(1, session)
	h.run(0)
	h.Scenario(rig.H100s(1), onGPU(1), joules(10))
	h.run(0, "--collector.disable-defaults", "--collector.device").lacks("my_gpu_process_")
	h.run(0, "--collector.disable-defaults", "--collector.process").lacks("my_gpu_process_energy_joules")
	h.Scenario(rig.H100s(1), onGPU(1), joules(30))
	h.run(0).has(energy(1, 30, 0)...)
}
