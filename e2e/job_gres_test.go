package e2e

import (
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// In each case Slurm's GPU 0 is /dev/nvidia1.
func TestJobHoldsTheGPUThatSlurmMeans(t *testing.T) {
	for name, c := range map[string]struct {
		slurmConf, gresConf string
		scenario            []string
		links               map[string]string
	}{
		"slurm.conf lists the types in another order": {
			slurmConf: "NodeName=n1 Gres=gpu:a5000:1,gpu:p100:1",
			gresConf:  "NodeName=n1 Name=gpu Type=p100 File=/dev/nvidia0\nNodeName=n1 Name=gpu Type=a5000 File=/dev/nvidia1",
		},
		"slurm.conf omits a detected GPU": {
			slurmConf: "NodeName=n1 Gres=gpu:h100:1",
			gresConf:  "AutoDetect=nvml",
			scenario:  []string{"[gpu 0]", "name NVIDIA T400"},
		},
		"AutoDetect=nvml follows the bus": {
			slurmConf: "NodeName=n1 Gres=gpu:2",
			gresConf:  "AutoDetect=nvml",
			scenario:  []string{"[gpu 0]", "minor 1", "[gpu 1]", "minor 0"},
		},
		"AutoDetect=nvidia follows the minor numbers": {
			slurmConf: "NodeName=n1 Gres=gpu:2",
			gresConf:  "AutoDetect=nvidia",
			scenario:  []string{"[gpu 0]", "minor 2"},
		},
		"File names links": {
			gresConf: "Name=gpu File=/dev/rNvidia[0-1]",
			links:    map[string]string{"dev/rNvidia0": "nvidia1", "dev/rNvidia1": "nvidia0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, append([]string{rig.H100s(2)}, c.scenario...)...)
			h.Write("etc/slurm/slurm.conf", c.slurmConf)
			h.Write("etc/slurm/gres.conf", c.gresConf)
			h.Write("proc/sys/kernel/hostname", "n1\n")
			for path, target := range c.links {
				h.Link(path, target)
			}
			h.hook("start", 7, "0")
			h.run(0).says().count("nvidia_allocation_ratio", 1).has(job7Holds(1))
			contains(t, h.finish(h.Command("doctor")).stdout, ": 0 is /dev/nvidia1")
		})
	}
}

func TestJobWaitsForAProcessWhereTheOrderIsUnsure(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	h.Write("etc/slurm/slurm.conf", "NodeName=n1 Gres=gpu:3")
	h.Write("etc/slurm/gres.conf", "AutoDetect=nvml")
	h.Write("proc/sys/kernel/hostname", "n1\n")
	h.hook("start", 7, "0")
	h.run(0).lacks("nvidia_allocation_ratio").says("Slurm job 7", "fewer GPUs than Gres=")
	contains(t, h.run(1, "doctor").stdout, "fewer GPUs than Gres=")

	h.startInJob(slurmCgroup(7), "/step_0/user/task_0")
	h.Scenario(rig.H100s(2), "process compute 50 1024")
	h.run(0).count("nvidia_allocation_ratio", 1).has(`nvidia_allocation_ratio{minor="1",account="a7",source="process"} 1`)
}

func TestJobInAnotherCgroupSliceEndsWithItsCgroup(t *testing.T) {
	t.Parallel()
	const cgroup = "sys/fs/cgroup/batch.slice/slurmstepd.scope/job_7"
	h := newHost(t, rig.H100s(1))
	h.hook("start", 7, "0")
	h.Write(cgroup+"/cgroup.events", "populated 1\n")
	h.run(0).has(job7Holds(0))
	h.Remove(cgroup)
	h.run(0).lacks("nvidia_allocation_")
}
