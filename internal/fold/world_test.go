package fold_test

import (
	"fmt"
	"slices"
	"time"

	"pgregory.net/rapid"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

const (
	maxPID     = 6 // few, so that they are reused
	limitWatts = 500
	migGPU     = 2
)

// slicesOf gives the sizes of migGPU's instances, by id, out of 7.
var slicesOf = []int{3, 1, 2}

// A world is a host with two whole GPUs and a partitioned one, as it really is.
type world struct {
	now time.Duration
	// dateOffset is the calendar less the boot clock.
	dateOffset time.Duration
	gpus       [3]simGPU
	running    map[int]*simProcess
	started    int
}

type simGPU struct {
	counter, drawn uint64 // millijoules
	// removed is for good: the others move up, and the next takes its minor number.
	removed bool
}

type simProcess struct {
	observed.Identity
	pid, instance int
	gpus          []int
	// namedAt is when its pod's name can be read.
	namedAt time.Duration
}

func (p *simProcess) memory() float64 { return float64(p.pid << 20) }

// A look is what one cycle was told of one GPU.
type look struct {
	up, list, samples bool
	// counter is set for a true reading.
	counter bool
	work    map[int]float64 // by PID
}

func rarely(t *rapid.T, what string) bool { return rapid.IntRange(0, 24).Draw(t, what) == 12 }

func (w *world) start(t *rapid.T) {
	pid := rapid.IntRange(1, maxPID).Draw(t, "pid")
	w.now += time.Duration(rapid.IntRange(1, 500).Draw(t, "ticks")) * observed.Tick
	w.started++
	p := &simProcess{pid: pid, instance: rapid.IntRange(0, len(slicesOf)-1).Draw(t, "instance"),
		gpus: rapid.SampledFrom([][]int{{0}, {1}, {migGPU}, {0, 1}}).Draw(t, "gpus")}
	p.Identity = observed.Identity{Visible: true, Start: uint64(w.now / observed.Tick), StartTime: w.now.Seconds(), Name: "python", User: "root"}
	switch owner := rapid.SampledFrom([]string{"a1", "a2", "b1", "job"}).Draw(t, "owner"); owner {
	case "job":
		p.User = "user"
		p.Owner = observed.Owner{Kind: model.KindSlurmJob, Workload: "42"}
	default:
		p.Owner = observed.Owner{Kind: model.KindPod, Workload: owner, Pod: owner, Namespace: owner[:1], PodUID: "uid-" + owner, ContainerID: fmt.Sprint(w.started)}
		p.namedAt = w.now + rapid.SampledFrom([]time.Duration{0, 0, 12 * time.Second, 30 * time.Second}).Draw(t, "late")
	}
	w.running[pid] = p
}

func (w *world) exit(t *rapid.T) { delete(w.running, rapid.IntRange(1, maxPID).Draw(t, "pid")) }

// on returns the processes of a GPU, by PID.
func (w *world) on(gpu int) (processes []*simProcess) {
	for pid := 1; pid <= maxPID; pid++ {
		if p := w.running[pid]; p != nil && slices.Contains(p.gpus, gpu) {
			processes = append(processes, p)
		}
	}
	return processes
}

// shown is what /proc and kubelet's files say of a process now.
func (w *world) shown(p *simProcess) observed.Identity {
	id := p.Identity
	if w.now < p.namedAt {
		id.Missing = observed.PartOwner
		id.Workload = id.PodUID
		id.Pod = ""
		id.Namespace = ""
	}
	return id
}

func uuid(gpu int) string { return fmt.Sprint("GPU-", gpu) }

// read returns what the driver says of a GPU, with a fault now and then.
func (w *world) read(t *rapid.T, gpu int) (backend.Device, look) {
	dev := backend.Device{Identity: backend.Identity{UUID: uuid(gpu), Index: gpu, Minor: fmt.Sprint(gpu)}}
	if w.gpus[0].removed {
		dev.Index = gpu - 1
		dev.Minor = fmt.Sprint(2*gpu - 2)
	}
	if rarely(t, "lost") {
		dev.Fault = backend.Faultf(backend.Lost, "lost")
		return dev, look{}
	}
	l := look{up: true, list: !rarely(t, "no list"), samples: gpu != migGPU && !rarely(t, "no samples"), work: map[int]float64{}}
	dev.ReadAt = w.now
	dev.ProcessStatus = backend.Failed
	dev.SampleStatus = backend.Failed
	dev.Readings.Set(backend.PowerLimit, backend.Value(1000*limitWatts))
	switch {
	case rarely(t, "no counter"):
	case rarely(t, "a false 0"):
		dev.Readings.Set(backend.Energy, backend.Value(0))
	default:
		l.counter = true
		dev.Readings.Set(backend.Energy, backend.Value(float64(w.gpus[gpu].counter)))
	}
	if gpu == migGPU {
		dev.Readings.Set(backend.MIGMode, backend.Value(1))
		dev.Slices = 7
		dev.InstanceStatus = backend.OK
		for id, size := range slicesOf {
			dev.Instances = append(dev.Instances, backend.Instance{ID: id, Slices: size})
		}
	}
	if l.list {
		dev.ProcessStatus = backend.OK
		for _, p := range w.on(gpu) {
			listed := backend.Process{PID: p.pid, Compute: true, Memory: backend.Value(p.memory())}
			if gpu == migGPU {
				listed.Placements = []backend.Placement{{GPUInstance: p.instance}}
			}
			dev.Processes = append(dev.Processes, listed)
		}
	}
	if l.samples {
		dev.SampleStatus = backend.OK
		for _, pid := range rapid.SliceOfNDistinct(rapid.IntRange(1, maxPID), 0, 3, rapid.ID).Draw(t, "sampled") {
			l.work[pid] = float64(rapid.IntRange(1, 100).Draw(t, "work"))
			sample := backend.Sample{PID: pid, SM: l.work[pid]}
			if pid == 1 {
				sample = backend.Sample{PID: pid, Encoder: l.work[pid]}
			}
			dev.Samples = append(dev.Samples, sample)
		}
	}
	return dev, l
}
