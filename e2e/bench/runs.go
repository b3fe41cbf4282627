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
	whole := func(i int) [3]float64 {
		return [3]float64{median(first[i].cpu), median(later[i].cpu), median(later[i].memory)}
	}
	added := func(i int) [3]float64 {
		with, without := whole(i), whole(0)
		return [3]float64{with[0] - without[0], with[1] - without[1], with[2] - without[2]}
	}
	tenfold := func(more, fewer [3]float64) bool {
		return more[0] <= 10*fewer[0] && more[1] <= 10*fewer[1] && more[2] <= 10*fewer[2]
	}
	// What 100 processes add is too near the noise of a run to be multiplied by ten.
	for i, goal := range []struct {
		text string
		met  bool
	}{
		{"none", true},
		{"+300 and +100 ms; in all, 10 times the row above", added(2)[0] < 300 && added(2)[1] < 100 && tenfold(whole(2), whole(1))},
		{"adds 10 times the row above", tenfold(added(3), added(2))},
	} {
		hosts[i+1].check()
		cost, none := added(i+1), whole(0)
		row(fmt.Sprintf("%d processes in as many pods: CPU at first sight and after; peak memory", counts[i+1]),
			fmt.Sprintf("+%.0f and +%.0f ms; +%.1f MiB", cost[0], cost[1], cost[2]),
			fmt.Sprintf("%.0f and %.0f ms; %.1f MiB with none", none[0], none[1], none[2]), goal.text, goal.met)
	}
}
