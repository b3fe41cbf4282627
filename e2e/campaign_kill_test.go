package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

// meteredHost has process 1 alone on GPU 0, and two that share GPU 1.
func meteredHost(t *testing.T) *host {
	h := newHost(t)
	h.Binary = plain
	for pid := range 3 {
		h.startIn(pid+1, h.Add(rig.NewPod(pid+1, "ml", fmt.Sprint("train-", pid+1), "main")))
	}
	h.meter(0)
	h.run(0)
	return h
}

// meter sets both counters to that many joules above their start.
func (h *host) meter(n int, more ...string) {
	h.Scenario("pcie_call_ms 1", strings.Join(more, "\n"), rig.Card("h100", 0), joules(n), onGPU(1),
		rig.Card("h100", 1), joules(n), onGPU(2, 3), "sample 2 30 1", "sample 3 10 1")
}

// credited checks that each of n joules of a metered host was counted once.
func (o *output) credited(n int) *output {
	o.t.Helper()
	return o.has(energy(1, n, 0)...).has(fmt.Sprint(`my_gpu_process_energy_joules{pid="2"} `, float64(n)*3/4),
		fmt.Sprint(`my_gpu_process_energy_joules{pid="3"} `, float64(n)/4), fmt.Sprint("nvidia_tenant_energy_joules_total ", 2*n),
		`nvidia_energy_unattributed_joules_total{minor="0"} 0`, `nvidia_energy_unattributed_joules_total{minor="1"} 0`)
}

// processes counts the live processes that were started for this host.
func (h *host) processes() (count int) {
	for _, path := range rig.Get(filepath.Glob("/proc/[0-9]*/environ")) {
		if environ, _ := os.ReadFile(path); bytes.Contains(environ, []byte("="+h.Dir+"/scenario\x00")) {
			count++
		}
	}
	return count
}

// nextFile returns a function that waits until a file is made in the directory.
func nextFile(dir string) func() {
	fd := rig.Get(unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK))
	rig.Get(unix.InotifyAddWatch(fd, dir, unix.IN_CREATE))
	events := os.NewFile(uintptr(fd), dir)
	return func() {
		defer events.Close()
		rig.Must(events.SetDeadline(time.Now().Add(patience)))
		rig.Get(events.Read(make([]byte, 4096)))
	}
}

// killRun starts a run, waits, and kills it or its worker. It reports whether that was in time.
func (h *host) killRun(wait func(), worker bool) (hit bool) {
	cmd := h.Command()
	rig.Must(cmd.Start())
	wait()
	if worker {
		for _, pid := range rig.Children(cmd.Process.Pid) {
			hit = !gone(pid) && syscall.Kill(pid, syscall.SIGKILL) == nil
		}
	} else {
		rig.Must(cmd.Process.Kill())
	}
	code := exitCode(cmd.Wait())
	if code > 0 && code != 3 {
		h.t.Errorf("exit status %d", code)
	}
	return hit || code < 0
}

func TestCampaignSIGKILL(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	rng := random(t)
	wanted := 100
	if *soak {
		wanted = 1000
	}
	highest := map[string]float64{}
	total := 0
	leftovers := 0
	// span follows the length of a run, so that most kills land in one and some in its last moments.
	span := 20 * time.Millisecond
	for kills := 0; kills < wanted && !t.Failed(); {
		total += rng.IntN(20)
		worker := rng.IntN(2) == 0
		fault := ""
		if !worker && rng.IntN(4) == 0 {
			fault = "fault nvmlShutdown hang" // so that an orphan would stay
		}
		h.meter(total, fault)
		delay := time.Duration(rng.Int64N(int64(span)))
		wait := func() { time.Sleep(delay) }
		if !worker && rng.IntN(3) == 0 {
			wait = nextFile([]string{h.Out, h.State}[rng.IntN(2)]) // a write is too brief to be hit by chance
		}
		if h.killRun(wait, worker) {
			kills++
			span = span * 21 / 20
		} else {
			span = max(span*9/10, time.Millisecond)
		}

		o := h.parse(h.Text()).count("nvidia_device_up", 2).count("nvidia_workload_gpu_seconds_total", 3) // among the last lines
		for id, value := range o.ByID() {
			if strings.Contains(id, "_joules") && value < highest[id] {
				t.Errorf("%s fell from %v to %v", id, highest[id], value)
			}
			highest[id] = value
		}
		leftovers += len(names(h.Out)) + len(names(h.State)) - 4
		eventually(t, "the worker's end", func() bool { return h.processes() == 0 })
	}
	t.Logf("%d kills, after which %d temporary files were seen", wanted, leftovers)
	h.meter(total)
	h.run(0).credited(total)
	same(t, []string{"gpu_textfile.prom"}, names(h.Out))
	same(t, []string{"data", "lock", "state.json"}, names(h.State))
}

func TestCampaignTwentyRunsAtOnce(t *testing.T) {
	t.Parallel()
	h := meteredHost(t)
	h.meter(400)
	var runs []*background
	for range 20 {
		runs = append(runs, startProcess(t, h.Command()))
	}
	for _, run := range runs {
		if code := exitCode(run.wait()); code != 0 {
			same(t, 1, code)
			contains(t, rig.ReadFile(run.log), "another run has held the lock")
		}
	}
	h.parse(h.Text()).credited(400)
	same(t, []string{"gpu_textfile.prom"}, names(h.Out))
}
