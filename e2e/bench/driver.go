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
	base := b.timerLoad(b.modelledHost(b.baseline, busy))
	fmt.Print("\n| Modelled, per minute | Calls | Starts | Driver time | Ratio | A cycle | Goal |\n|---|---|---|---|---|---|---|\n")
	show := func(name string, l load, goal string) {
		fmt.Printf("| %s | %.0f | %.1f | %.0f ms | %.2f | %.0f ms | %s |\n", name, l.calls, l.starts, l.driverMs(), l.driverMs()/base.driverMs(), l.cycleMs, goal)
	}
	show("The baseline's timer", base, "")
	show("The timer", b.timerLoad(b.modelledHost(b.binary, busy)), "")
	kept := daemonLoad(b.modelledHost(b.binary, busy))
	met := kept.driverMs() <= 0.25*base.driverMs() && kept.cycleMs <= 80
	show("The daemon with `--backend.keep-open-while-busy`", kept, "at most 0.25 and 80 ms: "+verdict(met))
	show("The same on an idle host", daemonLoad(b.modelledHost(b.binary, idle)), "")
}

func (b *bench) modelledHost(binary string, processes int) *host {
	h := b.newHost(binary, processes)
	h.Env = append(h.Env, "FAKE_GPU_LOG="+h.Dir+"/calls")
	h.show(fmt.Sprint("start_ms_per_gpu ", startMsPerGPU), fmt.Sprint("call_ms ", callMs), fmt.Sprint("pcie_call_ms ", pcieCallMs))
	return h
}

func (b *bench) timerLoad(h *host) load {
	var runs costs
	for range loadCycles {
		b.measure(&runs, h.command())
	}
	return h.load(runs.wall)
}

func daemonLoad(h *host) load {
	d := startDaemon(h, "--interval=600ms", "--backend.keep-open-while-busy")
	defer d.stop()
	var cycleMs []float64
	for range loadCycles {
		cycleMs = append(cycleMs, float64(d.nextCycle().Duration)/float64(time.Millisecond))
	}
	return h.load(cycleMs)
}

// load counts the calls in the fake driver's log.
func (h *host) load(cycleMs []float64) load {
	log := rig.ReadFile(h.Dir + "/calls")
	h.check()
	return load{
		calls:   float64(strings.Count(log, "\n")) / loadMinutes,
		starts:  float64(strings.Count(log, "nvmlInit")) / loadMinutes,
		cycleMs: median(cycleMs),
	}
}
