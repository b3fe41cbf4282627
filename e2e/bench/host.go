package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

const gpus = 8

// A host has eight H100s, and processes that each have a pod of their own.
type host struct {
	*rig.Host
	pids     []int
	flags    []string
	baseline bool
}

func (b *bench) newHost(binary string, processes int, flags ...string) *host {
	h := &host{Host: rig.NewHost(rig.Get(os.MkdirTemp(b.dir, "")), binary, b.dir), flags: flags, baseline: binary == b.baseline}
	h.Env = []string{"INVOCATION_ID=1"} // as under systemd
	h.State = rig.Get(os.MkdirTemp(b.memory, ""))
	for n := range processes {
		h.start(n + 1)
	}
	h.show()
	return h
}

func pod(pid int) rig.Pod {
	return rig.NewPod(pid, fmt.Sprint("team-", pid%10), fmt.Sprint("train-7d9c4b6f5-", pid), "main")
}

func (h *host) start(pid int) {
	h.Start(rig.Process{PID: pid, UID: 1001, Start: 1, Name: "python3", Cmdline: "/usr/bin/python3\x00train.py", Cgroup: h.Add(pod(pid))})
	h.pids = append(h.pids, pid)
}

// show has the driver list the processes, spread over the GPUs.
func (h *host) show(driver ...string) {
	lines := driver
	if h.baseline {
		lines = append(lines, "allow_overlap 1") // that release overlaps its calls
	}
	for n := range gpus {
		lines = append(lines, rig.Card("h100", n), "energy_watts 600")
	}
	for _, pid := range h.pids {
		lines = append(lines, fmt.Sprintf("[gpu %d]\nprocess compute %d 4\nsample %d 1 1", pid%gpus, pid, pid))
	}
	h.Scenario(strings.Join(lines, "\n"))
}

// check panics unless the last cycle did all its work: a figure for less would be worthless.
func (h *host) check() {
	metrics := rig.Get(rig.Parse(h.Text()))
	up := metrics.Sum("nvidia_device_up")
	pods := len(metrics.Select(`nvidia_workload_energy_joules_total{workload_kind="pod"}`))
	if up != gpus || pods < min(len(h.pids), 4096) {
		panic(fmt.Sprintf("the cycle saw %v GPUs and %d of %d pods", up, pods, len(h.pids)))
	}
}

// command is a run with the host's flags.
func (h *host) command(args ...string) *exec.Cmd { return h.Command(append(args, h.flags...)...) }

// grantShares has kubelet give each pod one time-sliced share of its GPU.
func (h *host) grantShares() {
	var ids []string
	var grants []rig.Grant
	for _, pid := range h.pids {
		id := fmt.Sprintf("%s::%d", rig.UUID(pid%gpus), pid/gpus)
		ids = append(ids, id)
		grants = append(grants, rig.Grant{Pod: pod(pid), IDs: []string{id}})
	}
	h.Checkpoint(ids, grants...)
}
