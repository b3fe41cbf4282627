package ledger_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/write/textfile"
)

// Flags on the command line replace these.
func TestMain(m *testing.M) {
	rig.Must(flag.Set("rapid.seed", "1"))
	rig.Must(flag.Set("rapid.checks", "150"))
	os.Exit(m.Run())
}

const (
	maxPID    = 5 // few, so that they are reused
	retention = time.Minute
)

type simGPU struct {
	counter uint64
	// read is the last reading that the ledger got.
	read     uint64
	everRead bool
	pids     []int
}

// A world is a host with two GPUs, and what an observer knows must be in its ledger.
type world struct {
	now       time.Duration
	gpus      [2]simGPU
	processes map[int]observed.Identity

	ledger   ledger.Ledger
	options  ledger.Options
	risen    uint64
	counters map[string]float64
	starts   map[string]float64
}

func (w *world) start(t *rapid.T) {
	pid, gpu := rapid.IntRange(1, maxPID).Draw(t, "pid"), &w.gpus[rapid.IntRange(0, 1).Draw(t, "gpu")]
	if _, running := w.processes[pid]; !running {
		w.now += observed.Tick
		owner := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "owner")
		w.processes[pid] = observed.Identity{Visible: true, Start: uint64(w.now / observed.Tick), StartTime: w.now.Seconds(), Name: "python", User: owner,
			Owner: observed.Owner{Kind: observed.KindPod, Workload: owner, Pod: owner, Namespace: owner}}
	}
	if !slices.Contains(gpu.pids, pid) {
		gpu.pids = append(gpu.pids, pid)
	}
}

// leave takes a process off the GPUs. It may live on, and come back.
func (w *world) leave(t *rapid.T) {
	pid := rapid.IntRange(1, maxPID).Draw(t, "pid")
	for i := range w.gpus {
		w.gpus[i].pids = slices.DeleteFunc(w.gpus[i].pids, func(p int) bool { return p == pid })
	}
	if !rarely(t, "lives on") {
		delete(w.processes, pid)
	}
}

func (w *world) reset(t *rapid.T) { w.gpus[rapid.IntRange(0, 1).Draw(t, "gpu")].counter = 0 }

// restart passes the ledger through its saved form, as the timer does.
func (w *world) restart(*rapid.T) {
	data := rig.Get(json.Marshal(w.ledger))
	w.ledger = ledger.Ledger{}
	rig.Must(json.Unmarshal(data, &w.ledger))
}

func rarely(t *rapid.T, what string) bool { return rapid.IntRange(0, 9).Draw(t, what) == 9 }

func (w *world) read(t *rapid.T, n int) backend.Device {
	gpu := &w.gpus[n]
	dev := backend.Device{Identity: backend.Identity{UUID: fmt.Sprint("GPU-", n), Index: n, Minor: fmt.Sprint(n)}}
	if rarely(t, "down") {
		dev.Fault = backend.Faultf(backend.Lost, "lost")
		return dev
	}
	dev.ReadAt, dev.ProcessStatus, dev.SampleStatus = w.now, backend.Failed, backend.Failed
	dev.Readings.Set(backend.PowerLimit, backend.Value(700_000))
	if !rarely(t, "no counter") {
		dev.Readings.Set(backend.Energy, backend.Value(float64(gpu.counter)))
		if gpu.everRead && gpu.counter >= gpu.read {
			w.risen += gpu.counter - gpu.read
		}
		gpu.read, gpu.everRead = gpu.counter, true
	}
	if !rarely(t, "no list") {
		dev.ProcessStatus = backend.OK
		for _, pid := range gpu.pids {
			dev.Processes = append(dev.Processes, backend.Process{PID: pid, Compute: true, Memory: backend.Value(float64(pid << 20))})
		}
	}
	if !rarely(t, "no samples") {
		dev.SampleStatus = backend.OK
		for _, pid := range rapid.SliceOfNDistinct(rapid.IntRange(1, maxPID), 0, 3, rapid.ID).Draw(t, "sampled") {
			dev.Samples = append(dev.Samples, backend.Sample{PID: pid, SM: float64(rapid.IntRange(0, 100).Draw(t, "sm"))})
		}
	}
	return dev
}

func (w *world) cycle(t *rapid.T) {
	pause := rapid.SampledFrom([]time.Duration{10 * time.Second, time.Second, 40 * time.Second, 3 * time.Minute}).Draw(t, "pause")
	w.now += pause
	in := ledger.Input{Now: w.now, Visible: map[int]observed.Identity{}}
	for n := range w.gpus {
		w.gpus[n].counter += uint64(rapid.IntRange(0, 700_001).Draw(t, "mW")) * uint64(pause/time.Second)
		in.Devices = append(in.Devices, w.read(t, n))
	}
	for _, pid := range w.ledger.PIDs(in.Devices) {
		if id, running := w.processes[pid]; running && !rarely(t, "hidden") {
			in.Visible[pid] = id
		}
	}
	old, before := w.ledger, string(rig.Get(json.Marshal(w.ledger)))
	w.ledger = ledger.Fold(old, in, w.options)
	if string(rig.Get(json.Marshal(old))) != before {
		t.Fatal("Fold changed the old ledger")
	}
	w.check(t, in)
}

func (w *world) check(t *rapid.T, in ledger.Input) {
	groups := collector.Gather(collector.All(), &collector.Input{Snapshot: backend.Snapshot{Devices: in.Devices}, Ledger: w.ledger})
	metrics := rig.Get(rig.Parse(string(rig.Get(textfile.Encode(collector.Merge(groups))))))

	if got := metrics.Sum("nvidia_tenant_energy_joules_total") + metrics.Sum("nvidia_energy_unattributed_joules_total"); uint64(math.Round(1000*got)) != w.risen {
		t.Fatalf("credited plus unattributed is %v J, and the GPUs rose by %d mJ", got, w.risen)
	}
	// The output merges series with the same labels, which would hide a process that is there twice.
	if got := len(metrics.Select("my_gpu_process_active")); got != len(w.ledger.Processes) {
		t.Fatalf("%d processes have %d series", len(w.ledger.Processes), got)
	}
	const mostPerPID = 3 // under each of two owners, and hidden
	if most := len(w.gpus) * maxPID * mostPerPID; len(w.ledger.Processes) > most || len(w.ledger.Workloads) > most || len(w.ledger.Tenants) > mostPerPID {
		t.Fatalf("the state grows: %+v", w.ledger)
	}
	for _, p := range w.ledger.Processes {
		if p.Apportioned > p.Energy || (w.options.ExcludeShared && p.Apportioned > 0) || (!p.Live() && w.now-p.EndedAt >= retention) {
			t.Fatalf("at %v: %+v", w.now, p)
		}
	}

	// A series starts over only with a new process: one with another start, or that was never shown.
	counters, starts := metrics.ByID("nvidia_energy_joules_total"), map[string]float64{}
	labels := func(id string) string { return id[strings.IndexByte(id+"{", '{'):] }
	for _, s := range metrics.Select("my_gpu_process_start_time_seconds") {
		starts[labels(s.ID())] = s.Value
	}
	for id, value := range counters {
		ofProcess := strings.HasPrefix(id, "my_gpu_process_energy")
		replaced := ofProcess && (starts[labels(id)] != w.starts[labels(id)] || w.counters["my_gpu_process_active"+labels(id)] == 0 && starts[labels(id)] == 0)
		if (ofProcess || strings.Contains(id, "_total{")) && !replaced && value < w.counters[id] {
			t.Fatalf("%s fell from %v to %v", id, w.counters[id], value)
		}
	}
	w.counters, w.starts = counters, starts
}

func TestRandomHistories(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := &world{now: time.Hour, processes: map[int]observed.Identity{},
			options: ledger.Options{Account: true, Retention: retention, ExcludeShared: rarely(t, "exclude")}}
		then := func(step func(*rapid.T)) func(*rapid.T) {
			return func(t *rapid.T) {
				step(t)
				w.cycle(t)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"start": w.start, "leave": w.leave, "cycle": w.cycle,
			"start, cycle": then(w.start), "leave, cycle": then(w.leave), "reset, cycle": then(w.reset), "restart, cycle": then(w.restart),
		})
	})
}
