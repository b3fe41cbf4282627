package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"gpu-textfile-collector/e2e/rig"
)

// costs holds for each run its wall and CPU time in ms, and the peak of either process in MiB.
type costs struct{ wall, cpu, memory []float64 }

func (b *bench) measure(into *costs, cmd *exec.Cmd) {
	cmd.Path = b.dir + "/measure"
	cmd.Args = append([]string{"measure"}, cmd.Args...)
	cmd.Stderr = os.Stderr
	var wall, cpu, kibibytes float64
	rig.Get(fmt.Sscan(string(rig.Get(cmd.Output())), &wall, &cpu, &kibibytes))
	into.wall = append(into.wall, wall)
	into.cpu = append(into.cpu, cpu)
	into.memory = append(into.memory, kibibytes/1024)
}

// interleave runs a cycle on each host in turn, as the timer does.
func (b *bench) interleave(rounds int, x, y *host) (ofX, ofY costs) {
	for range rounds {
		b.measure(&ofX, x.command())
		b.measure(&ofY, y.command())
	}
	x.check()
	y.check()
	return ofX, ofY
}

// againstBaseline compares the two binaries on hosts that are alike.
func (b *bench) againstBaseline(rounds, processes int, prepare func(*host)) (now, before costs) {
	x := b.newHost(b.binary, processes)
	y := b.newHost(b.baseline, processes)
	if prepare != nil {
		prepare(x)
		prepare(y)
	}
	return b.interleave(rounds, x, y)
}

func (b *bench) oneRun() {
	now, before := b.againstBaseline(b.rounds, 16, nil)
	row("One run, 16 processes: CPU of parent and worker", "ms", now.cpu, before.cpu, timesAtMost(1.4))
	row("The same: peak memory of either", "MiB", now.memory, before.memory, nil)

	const records = 5000
	longLog := func(h *host) {
		var log strings.Builder
		for n := range records {
			fmt.Fprintf(&log, "6,%d,%d,-;pci 0000:3b:00.0: BAR 1: assigned [mem 0x2a000000000-0x2bfffffffff 64bit pref]\n", n, n*1000)
		}
		h.Write("dev/kmsg", log.String())
	}
	now, before = b.againstBaseline(b.rounds/2, 16, longLog)
	row("With 5,000 kernel log records: CPU", "ms", now.cpu, before.cpu, nil)
}

func (b *bench) scale() {
	now, before := b.againstBaseline(b.rounds/4, 1000, nil)
	row("1,000 processes in as many pods: CPU", "ms", now.cpu, before.cpu, timesAtMost(2))
	row("The same: peak memory", "MiB", now.memory, before.memory, nil)
	now, before = b.againstBaseline(5, 10000, nil)
	row("10,000 processes in as many pods: CPU", "ms", now.cpu, before.cpu, nil)
	row("The same: peak memory", "MiB", now.memory, before.memory, nil)
}

// parts measures each part by turning it on and off in the one binary.
func (b *bench) parts() {
	for _, part := range []struct {
		name, on, off string
		pods          int
	}{
		{"`health` on and off: CPU", "--collector.health", "--no-collector.health", 0},
		{"Usage records on and off: CPU", "--usage", "--no-usage", 0},
		{"`allocation` on and off, no scheduler: CPU", "--collector.allocation", "--no-collector.allocation", 0},
		{"`allocation` on and off, 1,000 pods with a share each: CPU", "--collector.allocation", "--no-collector.allocation", 1000},
		{"`dcgm-exporter` on and off: CPU", "--collector.dcgm-exporter --no-collector.profiling", "--no-collector.dcgm-exporter", 0},
	} {
		x := b.newHost(b.binary, max(part.pods, 16), strings.Fields(part.on)...)
		y := b.newHost(b.binary, max(part.pods, 16), part.off)
		rounds := b.rounds
		if part.pods > 0 {
			x.grantShares()
			y.grantShares()
			rounds /= 4
		}
		on, off := b.interleave(rounds, x, y)
		if granted := len(rig.Get(rig.Parse(x.Text())).Select("nvidia_allocation_ratio")); granted != part.pods {
			panic(fmt.Sprintf("the cycle saw %d of %d allocations", granted, part.pods))
		}
		row(part.name, "ms", on.cpu, off.cpu, nil)
	}
}
