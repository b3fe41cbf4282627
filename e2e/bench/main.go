// Command bench measures whole runs of a built binary against the fake driver, and prints a
// table. Each figure has a baseline from the same run, because machines differ and drift.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

const gpus = 8

// A bench holds what all cases share.
type bench struct {
	binary, dir string
	// memory is a tmpfs folder for the state, as /run is.
	memory string
}

func main() {
	only := flag.String("only", "", "run the cases that match: run, daemon, scale or endurance")
	flag.Parse()
	b := &bench{binary: rig.Get(filepath.Abs(flag.Arg(0))), dir: rig.Get(os.MkdirTemp("", "gpu-bench")), memory: rig.Get(os.MkdirTemp("/dev/shm", "gpu-bench"))}
	defer os.RemoveAll(b.dir)
	defer os.RemoveAll(b.memory)
	rig.BuildLibraries(b.dir)
	rig.Output(rig.Repo("e2e/bench/testdata"), "gcc", "-O2", "-Wall", "-Werror", "-o", b.dir+"/measure", "measure.c")

	cpu := append(regexp.MustCompile(`model name\s*: (.*)`).FindStringSubmatch(rig.ReadFile("/proc/cpuinfo")), "", runtime.GOARCH)[1]
	fmt.Printf("%d cores of %s, %s, simulated driver\n\n| Case | Result | Baseline | Goal | Met |\n|---|---|---|---|---|\n", runtime.NumCPU(), cpu, runtime.Version())
	for _, c := range []struct {
		name string
		run  func()
	}{{"run", b.oneRun}, {"daemon", b.daemonCycle}, {"scale", b.scale}, {"endurance", b.endurance}} {
		if regexp.MustCompile(*only).MatchString(c.name) {
			c.run()
		}
	}
}

func row(name, result, baseline, goal string, met bool) {
	fmt.Printf("| %s | %s | %s | %s | %s |\n", name, result, baseline, goal, map[bool]string{true: "yes", false: "NO"}[met])
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// A host has eight H100s, and processes that each have a pod of their own.
type host struct {
	*rig.Host
	pids []int
}

func (b *bench) newHost(processes int) *host {
	h := &host{Host: rig.NewHost(rig.Get(os.MkdirTemp(b.dir, "")), b.binary, b.dir)}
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
	if up, pods := metrics.Sum("nvidia_device_up"), len(metrics.Select(`nvidia_workload_energy_joules_total{workload_kind="pod"}`)); up != gpus || pods < len(h.pids) {
		panic(fmt.Sprintf("the cycle saw %v GPUs and %d of %d pods", up, pods, len(h.pids)))
	}
}
