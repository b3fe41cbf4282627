package main

import (
	"fmt"
	"strings"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// The cost model, until a real card corrects it. docs/performance.md gives its sources.
const (
	startMsPerGPU = 50
	callMs        = 0.4
	pcieCallMs    = 20
)

// A load is measured over five minutes' worth of cycles. So it holds one round of slow readings,
// and one start of a driver that stays open.
const (
	loadMinutes = 5
	loadCycles  = loadMinutes * 6
)

// A load is what the cycles of one minute ask of the driver.
type load struct {
	calls, starts float64
	// cycleMs is the median time of a cycle.
	cycleMs float64
}

// driverMs leaves out the time for which the PCIe calls wait, since the driver does nothing then.
func (l load) driverMs() float64 { return l.starts*gpus*startMsPerGPU + l.calls*callMs }

// driverLoad prints the load of each way to run, beside the baseline's timer.
func (b *bench) driverLoad() {
	const busy, idle = 16, 0
	base := b.load(b.baseline, busy, b.timerCycles)
	fmt.Print("\n| Modelled, per minute | Calls | Starts | Driver time | Ratio | A cycle | Goal |\n|---|---|---|---|---|---|---|\n")
	show := func(name string, l load, goal string) {
		fmt.Printf("| %s | %.0f | %.1f | %.0f ms | %.2f | %.0f ms | %s |\n", name, l.calls, l.starts, l.driverMs(), l.driverMs()/base.driverMs(), l.cycleMs, goal)
	}
	show("The baseline's timer", base, "")
	show("The timer", b.load(b.binary, busy, b.timerCycles), "")
	kept := b.load(b.binary, busy, daemonCycles)
	met := kept.driverMs() <= 0.25*base.driverMs() && kept.cycleMs <= 80
	show("The daemon with `--backend.keep-open-while-busy`", kept, "at most 0.25 and 80 ms: "+verdict(met))
	show("The same on an idle host", b.load(b.binary, idle, daemonCycles), "")
}

// load runs the cycles twice. The log of calls slows every call, so only the run without it is timed.
func (b *bench) load(binary string, processes int, runCycles func(*host) []float64) load {
	counted := b.newHost(binary, processes)
	counted.Env = append(counted.Env, "FAKE_GPU_LOG="+counted.Dir+"/calls")
	runCycles(counted)
	counted.check()
	log := rig.ReadFile(counted.Dir + "/calls")

	timed := b.newHost(binary, processes)
	timed.show(fmt.Sprint("start_ms_per_gpu ", startMsPerGPU), fmt.Sprint("call_ms ", callMs), fmt.Sprint("pcie_call_ms ", pcieCallMs))
	cycleMs := runCycles(timed)
	timed.check()

	return load{
		calls:   float64(strings.Count(log, "\n")) / loadMinutes,
		starts:  float64(strings.Count(log, "nvmlInit")) / loadMinutes,
		cycleMs: median(cycleMs),
	}
}

func (b *bench) timerCycles(h *host) (cycleMs []float64) {
	var runs costs
	for range loadCycles {
		b.measure(&runs, h.command())
	}
	return runs.wall
}

func daemonCycles(h *host) (cycleMs []float64) {
	d := startDaemon(h, "--interval=600ms", "--backend.keep-open-while-busy")
	defer d.stop()
	for range loadCycles {
		cycleMs = append(cycleMs, float64(d.nextCycle().Duration)/float64(time.Millisecond))
	}
	return cycleMs
}
