package demo

import (
	"slices"
	"strings"
	"time"
)

// What happens on the simulated host. All times are on its boot clock.

const hostname = "demo-host"

// age is how long the host has been up when it is first seen.
const age = 3 * time.Hour

// CommandPID is the simulated process that stands for the command of run. It shares its GPU.
const CommandPID = 4202

// A period is a span of time. If to is 0, it never ends.
type period struct{ from, to time.Duration }

func minutes(from, to int) period {
	return period{time.Duration(from) * time.Minute, time.Duration(to) * time.Minute}
}

func (p period) has(t time.Duration) bool { return t >= p.from && (p.to == 0 || t < p.to) }

// A process is one simulated user of a GPU.
type process struct {
	period
	pid, uid, gpu, instance int
	name, cgroup            string
	// share is its part of the GPU's load.
	share, mebibytes float64
}

// A job is one of Slurm's, which holds a whole GPU.
type job struct {
	period
	id, user, account string
	gpu               int
}

func (j job) cgroup() string { return "/system.slice/slurmstepd.scope/job_" + j.id }

// A pod holds shares of the shared GPU, or a MIG instance.
type pod struct {
	namespace, name, container string
	// digit is repeated to make its ids.
	digit            string
	shares, instance int
}

func (p pod) uid() string {
	return strings.ReplaceAll("xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx", "x", p.digit)
}

func (p pod) containerID() string { return strings.Repeat(p.digit, 64) }

func (p pod) cgroup() string { return "/kubepods/burstable/pod" + p.uid() + "/" + p.containerID() }

const (
	dockerID     = "d0cced0cced0cced0cced0cced0cced0cced0cced0cced0cced0cced0cced0cc"
	sharedGPU    = 1
	sharesPerGPU = 10
	migGPU       = 3

	// The first GPU retires a row of its memory, and then waits for a reset. The third ran hot for a while.
	remapGPU, remapAt = 0, 141 * time.Minute
	hotGPU            = 2
)

func hotSpell() period { return minutes(96, 114) }

func jobs() []job {
	return []job{
		{period: minutes(3, 51), id: "48190", user: "hpc-user", account: "physics"},
		{period: minutes(54, 84), id: "48201", user: "bio-user", account: "genomics"}, // it never uses its GPU
		{period: minutes(87, 0), id: "48213", user: "hpc-user", account: "physics"},
	}
}

func pods() []pod {
	return []pod{
		{namespace: "ml", name: "train-resnet-0", container: "trainer", digit: "a", shares: 6},
		{namespace: "serving", name: "embed-7d9c4", container: "server", digit: "b", shares: 3},
		{namespace: "ml", name: "finetune-0", container: "trainer", digit: "c", instance: 1},
		{namespace: "ml", name: "notebook-0", container: "jupyter", digit: "d", instance: 3},
	}
}

// processes returns those that have started by a time, ended or not.
func processes(by time.Duration) []process {
	const task = "/step_0/user/task_0"
	j := jobs()
	p := pods()
	always := period{from: time.Second}
	all := []process{
		{period: j[0].period, pid: 3901, uid: 1001, name: "gmx", share: 0.9, mebibytes: 30720, cgroup: j[0].cgroup() + task},
		{period: j[2].period, pid: 4101, uid: 1001, name: "gmx", share: 1, mebibytes: 61440, cgroup: j[2].cgroup() + task},
		{period: always, pid: CommandPID, gpu: sharedGPU, name: "python3", share: 0.7, mebibytes: 24576, cgroup: p[0].cgroup()},
		{period: always, pid: 4203, gpu: sharedGPU, name: "triton", share: 0.3, mebibytes: 8192, cgroup: p[1].cgroup()},
		{period: always, pid: 4304, gpu: 2, name: "ffmpeg", share: 0.5, mebibytes: 600, cgroup: "/system.slice/docker-" + dockerID + ".scope"},
		{period: always, pid: 4405, gpu: migGPU, instance: 1, name: "python3", share: 0.43, mebibytes: 40960, cgroup: p[2].cgroup()},
		{period: always, pid: 4406, gpu: migGPU, instance: 2, name: "ollama", share: 0.28, mebibytes: 20480, cgroup: "/system.slice/ollama.service"},
		{period: minutes(6, 45), pid: 4407, gpu: migGPU, instance: 3, name: "python3", share: 0.28, mebibytes: 9216, cgroup: p[3].cgroup()},
	}
	// A visitor comes every 9 minutes and stays for 6, so there is always a process that has just ended.
	for n := 0; minutes(9*n+2, 0).has(by); n++ {
		all = append(all, process{period: minutes(9*n+2, 9*n+8), pid: 5000 + n, uid: 1002, gpu: 2, name: "blender", share: 0.5, mebibytes: 2048,
			cgroup: "/user.slice/user-1002.slice/session-7.scope"})
	}
	return slices.DeleteFunc(all, func(p process) bool { return p.from > by })
}

type logLine struct {
	at   time.Duration
	text string
}

func kernelLog() []logLine {
	return []logLine{
		{20 * time.Minute, "nvidia-nvswitch0: SXid (PCI:0000:c4:00.0): 12028, Non-fatal, Link 32 egress non-posted PRIV error"},
		{70 * time.Minute, "NVRM: Xid (PCI:0000:43:00): 31, pid=4202, name=python3, Ch 00000008, MMU Fault"},
		{remapAt, "NVRM: Xid (PCI:0000:1b:00): 63, Row Remapper: New row marked for remapping"},
	}
}
