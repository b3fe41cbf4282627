package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

// A daemon is the binary in its loop. Its debug log tells when a cycle ends.
type daemon struct {
	*exec.Cmd
	log *json.Decoder
}

func startDaemon(h *host, args ...string) *daemon {
	cmd := h.command(append(args, "--log.level=debug", "--log.format=json")...)
	d := &daemon{cmd, json.NewDecoder(rig.Get(cmd.StderrPipe()))}
	rig.Must(cmd.Start())
	return d
}

// A cycleEnd is the debug line of a finished cycle.
type cycleEnd struct {
	Duration   time.Duration
	Goroutines int
}

func (d *daemon) nextCycle() cycleEnd {
	for {
		var line struct {
			Duration   string
			Goroutines int
		}
		rig.Must(d.log.Decode(&line))
		if line.Goroutines > 0 {
			return cycleEnd{rig.Get(time.ParseDuration(line.Duration)), line.Goroutines}
		}
	}
}

// cycles waits for that many, and returns the daemon's goroutines after the last.
func (d *daemon) cycles(n int) (goroutines int) {
	for range n {
		goroutines = d.nextCycle().Goroutines
	}
	return goroutines
}

func (d *daemon) stop() {
	rig.Must(d.Process.Signal(syscall.SIGTERM))
	for d.log.Decode(new(any)) == nil {
		continue
	}
	rig.Must(d.Wait())
}

// family returns the PIDs of the daemon and of a worker that it keeps.
func (d *daemon) family() []int { return append(rig.Children(d.Process.Pid), d.Process.Pid) }

// cpu returns the ms that a process and its threads have run.
func cpu(pid int) float64 {
	const schedulerClock = 2
	var t unix.Timespec
	rig.Must(unix.ClockGettime(int32(^pid<<3|schedulerClock), &t))
	return float64(t.Nano()) / 1e6
}

// keptOpen returns the CPU per cycle, in ms, of a daemon and the worker that it keeps.
func keptOpen(h *host) (spent float64) {
	const warmUp, cycles = 20, 100
	d := startDaemon(h, "--interval=100ms", "--backend.keep-open")
	defer d.stop()
	d.cycles(warmUp)
	pids := d.family()
	for _, pid := range pids {
		spent -= cpu(pid)
	}
	d.cycles(cycles)
	for _, pid := range pids {
		spent += cpu(pid)
	}
	return spent / cycles
}

func (b *bench) daemonCycle() {
	current := b.newHost(b.binary, 16)
	baseline := b.newHost(b.baseline, 16)
	var now, before []float64
	for range 5 {
		now = append(now, keptOpen(current))
		before = append(before, keptOpen(baseline))
	}
	current.check()
	baseline.check()
	row("A daemon with `--backend.keep-open`: CPU per cycle", "ms", now, before, nil)
}

// A footprint holds samples of memory in MiB, descriptors, goroutines and the state in KiB.
type footprint [4][]float64

func (f *footprint) add(h *host, pids []int, goroutines int) {
	var pages, descriptors int
	for _, pid := range pids {
		var size, resident int
		rig.Get(fmt.Sscan(rig.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)), &size, &resident))
		pages += resident
		descriptors += len(rig.Get(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))))
	}
	// Finished usage records stay in the state for up to half a minute, so they are not counted.
	state := len(regexp.MustCompile(`"closed":\[[^]]*]`).ReplaceAllString(rig.ReadFile(h.State+"/state.json"), ""))
	for i, value := range []float64{float64(pages*os.Getpagesize()) / (1 << 20), float64(descriptors), float64(goroutines), float64(state) / 1024} {
		f[i] = append(f[i], value)
	}
}

func (f *footprint) String() string {
	return fmt.Sprintf("%.1f MiB, %.0f descriptors, %.0f goroutines, %.0f KiB of state", median(f[0]), median(f[1]), median(f[2]), median(f[3]))
}

// endurance compares the last thousand of 10,000 cycles with the fifth thousand. By then the
// state holds its full 20 s of energy readings. A pod is replaced every ten cycles.
func (b *bench) endurance() {
	for _, mode := range []string{"--no-backend.keep-open", "--backend.keep-open"} {
		h := b.newHost(b.binary, 16)
		h.show("pcie_call_ms 0")
		d := startDaemon(h, mode, "--interval=1ms", "--collector.process.retention=200ms")
		var thousands [10]footprint
		for step := range 1000 {
			goroutines := d.cycles(10)
			pids := []int{d.Process.Pid}
			if mode == "--backend.keep-open" {
				pids = d.family()
			}
			thousands[step/100].add(h, pids, goroutines)
			oldest := h.pids[0]
			h.start(h.pids[len(h.pids)-1] + 1)
			h.pids = h.pids[1:]
			h.show("pcie_call_ms 0")
			h.End(oldest)
			h.Remove(pod(oldest).LinkPath())
		}
		zombies := d.zombies()
		d.stop()
		h.check()

		early := &thousands[4]
		late := &thousands[9]
		flat := zombies == 0
		for i := range late {
			flat = flat && median(late[i]) <= 1.05*median(early[i])+1
		}
		fmt.Printf("| 10,000 cycles with `%s`, pods coming and going | %v, %d zombies | %v at half-time | | flat: %s |\n",
			mode, late, zombies, early, verdict(flat))
	}
}

// zombies counts the children that have exited and are still there three cycles later.
func (d *daemon) zombies() (count int) {
	children := rig.Children(d.Process.Pid)
	d.cycles(3)
	for _, pid := range children {
		count += strings.Count(rig.State(pid), "Z")
	}
	return count
}
