package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/e2e/rig"
)

// costs gathers runs: their wall and CPU time in ms, and the peak of either process in MiB.
type costs struct{ wall, cpu, memory []float64 }

func (b *bench) measure(into *costs, cmd *exec.Cmd) {
	cmd.Path, cmd.Args, cmd.Stderr = b.dir+"/measure", append([]string{"measure"}, cmd.Args...), os.Stderr
	var wall, cpu, kibibytes float64
	rig.Get(fmt.Sscan(string(rig.Get(cmd.Output())), &wall, &cpu, &kibibytes))
	into.wall, into.cpu, into.memory = append(into.wall, wall), append(into.cpu, cpu), append(into.memory, kibibytes/1024)
}

func (b *bench) oneRun() {
	h := b.newHost(16)
	var run, version costs
	for range 101 {
		b.measure(&run, h.Command())
		b.measure(&version, exec.Command(b.binary, "--version"))
	}
	h.check()
	wall, inTurn := median(run.wall), callsInTurn(h)
	row("8 GPUs, 16 processes: start to exit", fmt.Sprintf("%.1f ms, %.1f times faster", wall, inTurn/wall),
		fmt.Sprintf("%.0f ms for the PCIe calls in turn", inTurn), "5 times faster", inTurn >= 5*wall)
	cpu, bare := median(run.cpu), median(version.cpu)
	row("The same: CPU of parent and worker", fmt.Sprintf("%.1f ms, %.1f times", cpu, cpu/bare), fmt.Sprintf("%.1f ms for `--version`", bare), "6 times", cpu <= 6*bare)
	row("The same: peak memory of either", fmt.Sprintf("%.1f MiB", median(run.memory)),
		fmt.Sprintf("%.1f MiB for `--version`", median(version.memory)), "20 MiB", median(run.memory) <= 20)
}

// callsInTurn times the throughput calls of all GPUs, one after the other, in ms.
func callsInTurn(h *host) float64 {
	rig.Must(os.Setenv("FAKE_GPU_SCENARIO", h.Dir+"/scenario"))
	succeed := func(ret nvml.Return) {
		if ret != nvml.SUCCESS {
			panic(ret)
		}
	}
	lib := nvml.New(nvml.WithLibraryPath(filepath.Join(h.Libraries, h.Set, "libnvidia-ml.so.1")))
	succeed(lib.Init())
	begin := time.Now()
	for n := range 2 * gpus {
		gpu, ret := lib.DeviceGetHandleByIndex(n / 2)
		succeed(ret)
		_, ret = gpu.GetPcieThroughput(nvml.PcieUtilCounter(n % 2))
		succeed(ret)
	}
	return time.Since(begin).Seconds() * 1000
}

// scale measures what processes add to a run without any.
func (b *bench) scale() {
	counts := []int{0, 100, 1000, 10000}
	var hosts []*host
	for _, count := range counts {
		hosts = append(hosts, b.newHost(count))
	}
	first, later := make([]costs, len(hosts)), make([]costs, len(hosts))
	for range 11 {
		for i, h := range hosts {
			rig.Must(os.RemoveAll(h.State))
			b.measure(&first[i], h.Command())
			b.measure(&later[i], h.Command())
		}
	}
	added := func(i int) [3]float64 {
		return [3]float64{median(first[i].cpu) - median(first[0].cpu), median(later[i].cpu) - median(later[0].cpu), median(later[i].memory) - median(later[0].memory)}
	}
	for i := 1; i < len(hosts); i++ {
		hosts[i].check()
		cost, goal, met := added(i), "none", true
		for part, fewer := range added(i - 1) {
			if i > 1 {
				goal, met = "10 times the row above", met && cost[part] <= 10*fewer
			}
		}
		if counts[i] == 1000 {
			goal, met = goal+"; +300 and +100 ms", met && cost[0] < 300 && cost[1] < 100
		}
		row(fmt.Sprintf("%d processes in as many pods: CPU at first sight and after; peak memory", counts[i]),
			fmt.Sprintf("+%.0f and +%.0f ms; +%.1f MiB", cost[0], cost[1], cost[2]),
			fmt.Sprintf("%.0f and %.0f ms; %.1f MiB with none", median(first[0].cpu), median(later[0].cpu), median(later[0].memory)), goal, met)
	}
}
