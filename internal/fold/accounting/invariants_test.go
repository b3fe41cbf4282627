package accounting_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// A history is a host on which anything may happen, and the truth about its energy.
type history struct {
	*host
	// lastRead is each counter at its last good reading in this state, or 0. drawn is the sum of their rises.
	lastRead, drawn [3]float64
	// awake is the time for which the host has run, by the hour.
	awake map[int64]time.Duration
	// containers were on a GPU that answered in the last cycle, which was at lastCycle on a clock
	// that stops in a suspend. owed is the time between such cycles, for which someone must pay.
	containers []*workload
	lastCycle  time.Duration
	owed       [3]time.Duration
}

func TestEnergyAndBilledTimeAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		h := &history{host: newHost(t), awake: map[int64]time.Duration{0: time.Minute}}
		for i := range h.gpus {
			h.lastRead[i] = h.gpus[i].millijoules
		}
		then := func(step func(*rapid.T)) func(*rapid.T) {
			return func(t *rapid.T) {
				step(t)
				h.nextCycle(t)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"start": h.startAny, "end": h.endAny, "cycle": h.nextCycle,
			"share, cycle": then(h.shareCard), "nest, cycle": then(h.startContainerInJob), "reuse, cycle": then(h.reuseJobID),
			"start, cycle": then(h.startAny), "end, cycle": then(h.endAny), "mishap, cycle": then(h.mishap),
		})
	})
}

// wait lets time pass, and notes in which hours.
func (h *history) wait(d time.Duration) {
	for d > 0 {
		step := min(d, time.Hour-h.now%time.Hour)
		h.awake[int64(h.now/time.Hour)] += step
		h.pass(step)
		d -= step
	}
}

func (h *history) waitBriefly(t *rapid.T) {
	h.wait(time.Duration(rapid.IntRange(1, 300).Draw(t, "ticks")) * observed.Tick)
}

// shareCard starts three busy workloads on one card, in one of the ways in which cards are shared.
func (h *history) shareCard(t *rapid.T) {
	w := rapid.SampledFrom([]workload{
		{kind: model.KindUnit},
		{kind: model.KindPod},                                     // HAMi
		{kind: model.KindPod, holds: byKubelet, shares: 2},        // time slices, of which one is stale
		{kind: model.KindSlurmJob, holds: byHook, mpsPercent: 40}, // MPS, oversubscribed
		{kind: model.KindSlurmJob, holds: byHook, gpu: migGPU, instance: 1},
	}).Draw(t, "way")
	w.user = "alice"
	w.percent = 30
	for range 3 {
		h.waitBriefly(t)
		w.name = fmt.Sprint("w", h.started)
		h.start(w)
		if w.instance > 0 {
			w.instance++
		}
	}
}

// anyJob returns a running Slurm job, and starts one if there is none.
func (h *history) anyJob(t *rapid.T) *workload {
	jobs := slices.DeleteFunc(slices.Clone(h.workloads), func(w *workload) bool { return w.kind != model.KindSlurmJob })
	if len(jobs) == 0 {
		return h.start(job("7", "alice", 0))
	}
	return jobs[rapid.IntRange(0, len(jobs)-1).Draw(t, "job")]
}

// startContainerInJob has a job's user work on its device in a container, which is outside the job's cgroup.
func (h *history) startContainerInJob(t *rapid.T) {
	outer := h.anyJob(t)
	h.waitBriefly(t)
	h.start(workload{kind: model.KindContainer, name: fmt.Sprint("w", h.started), user: outer.user, gpu: outer.gpu, instance: outer.instance, percent: 90})
}

// reuseJobID ends a job, and gives its id and its device to another user before the next cycle.
func (h *history) reuseJobID(t *rapid.T) {
	first := h.anyJob(t)
	h.waitBriefly(t)
	h.end(first)
	h.waitBriefly(t)
	second := *first
	second.user = fmt.Sprint("user", h.started)
	h.start(second)
}

func (h *history) startAny(t *rapid.T) {
	h.waitBriefly(t)
	jobID := rapid.SampledFrom([]string{"7", "8", "9"}).Draw(t, "job") // few, so that they are used again
	unique := fmt.Sprint("w", h.started)
	w := rapid.SampledFrom([]workload{
		{kind: model.KindSlurmJob, name: jobID, holds: byHook},
		{kind: model.KindSlurmJob, name: jobID, holds: byHook, mpsPercent: 60},
		{kind: model.KindSlurmJob, name: jobID},
		{kind: model.KindPBSJob, name: jobID},
		{kind: model.KindPod, name: unique, holds: byKubelet, shares: sharesPerGPU},
		{kind: model.KindPod, name: unique, holds: byKubelet, shares: 1},
		{kind: model.KindPod, name: unique}, // as under HAMi, whose ids name no GPU
		{kind: model.KindPod, name: unique, unnamed: true},
		{kind: model.KindUnit, name: unique, mpsPercent: 100},
		{kind: model.KindContainer, name: unique},
		{kind: model.KindUser, name: "login"},
	}).Draw(t, "workload")
	w.user = rapid.SampledFrom([]string{"alice", "bob"}).Draw(t, "user")
	w.gpu = rapid.SampledFrom([]int{0, 0, 1, migGPU}).Draw(t, "gpu")
	if w.gpu == migGPU {
		w.instance = rapid.IntRange(0, len(migSlices)).Draw(t, "instance")
	}
	w.percent = rapid.SampledFrom([]float64{0, 30, 100}).Draw(t, "percent")
	w.noProcess = w.holds != nothing && rapid.IntRange(0, 3).Draw(t, "unused") == 0
	h.start(w)
	h.gpus[w.gpu].watts = float64(rapid.IntRange(50, limitWatts).Draw(t, "watts"))
}

func (h *history) endAny(t *rapid.T) {
	h.waitBriefly(t)
	if len(h.workloads) > 0 {
		h.end(h.workloads[rapid.IntRange(0, len(h.workloads)-1).Draw(t, "which")])
	}
}

func (h *history) mishap(t *rapid.T) {
	g := &h.gpus[rapid.IntRange(0, migGPU).Draw(t, "gpu")]
	switch rapid.SampledFrom([]string{"counter", "samples", "GPU", "driver", "restart", "suspend", "lost state"}).Draw(t, "mishap") {
	case "counter":
		g.counterFails = !g.counterFails
	case "samples":
		g.samplesFail = !g.samplesFail
	case "GPU":
		g.down = !g.down
	case "driver":
		h.driverDown = true
		h.nextCycle(t)
		h.driverDown = false
	case "restart":
		h.restart()
	case "suspend":
		h.suspend(rapid.SampledFrom([]time.Duration{30 * time.Second, 8 * time.Hour}).Draw(t, "for"))
		if !g.down && rapid.Bool().Draw(t, "the GPU wakes late") {
			g.down = true
			h.nextCycle(t)
			g.down = false
		}
	case "lost state":
		for i := range h.gpus {
			h.drawn[i] -= h.deferredMillijoules(i)
		}
		h.loseState()
		h.lastRead = [3]float64{}
		h.containers = nil
	}
}

func (h *history) nextCycle(t *rapid.T) {
	h.wait(rapid.SampledFrom([]time.Duration{cycleTime, cycleTime, time.Second, 40 * time.Second, 5 * time.Minute, 50 * time.Minute}).Draw(t, "pause"))
	h.cycle(0)
	h.noteOwedTime()
	for i := range h.gpus {
		if g := &h.gpus[i]; !g.counterFails && h.answers(i) {
			h.drawn[i] += g.millijoules - cmp.Or(h.lastRead[i], g.millijoules)
			h.lastRead[i] = g.millijoules
		}
		h.checkEnergy(t, i)
		h.checkBilledTime(t, i)
	}
	h.checkUsedTime(t)
}

// noteOwedTime adds the time since the last cycle for each whole GPU that a container had throughout.
func (h *history) noteOwedTime() {
	var containers []*workload
	var used [3]bool
	for _, w := range h.workloads {
		if w.kind == model.KindContainer && w.gpu != migGPU && h.answers(w.gpu) {
			containers = append(containers, w)
			used[w.gpu] = used[w.gpu] || slices.Contains(h.containers, w)
		}
	}
	now := h.now - h.suspended
	for i := range used {
		if used[i] {
			h.owed[i] += now - h.lastCycle
		}
	}
	h.containers = containers
	h.lastCycle = now
}

// deferredMillijoules is the energy of the processes that still wait for their names.
func (h *history) deferredMillijoules(gpu int) (sum float64) {
	for _, p := range h.state.Ledger.Processes {
		if p.GPU == uuid(gpu) {
			sum += float64(p.Backlog.Energy)
		}
	}
	return sum
}

func (h *history) checkEnergy(t *rapid.T, gpu int) {
	sum := h.sum(func(r *model.Record) bool { return r.Device.GPU == uuid(gpu) })
	recorded := sum.Get(model.EnergyJoules) + sum.Get(model.HeldJoules) + h.deferredMillijoules(gpu)/1000
	if math.Abs(recorded-h.drawn[gpu]/1000) > h.rounding() {
		t.Fatalf("the counter of GPU %d rose by %.3f J, and its records have %.3f", gpu, h.drawn[gpu]/1000, recorded)
	}
}

// checkBilledTime is stricter than an hour an hour: it allows only the time that the host has run.
func (h *history) checkBilledTime(t *rapid.T, gpu int) {
	billed := map[int64]float64{}
	var total float64
	for _, r := range h.records {
		if r.Device.GPU == uuid(gpu) {
			billed[(r.Start-bootDate.UnixMilli())/time.Hour.Milliseconds()] += r.Get(model.BilledSeconds)
			total += r.Get(model.BilledSeconds)
		}
	}
	for hour, seconds := range billed {
		// A cycle does not know when in its interval the host was suspended, so only the sum is bound then.
		limit := h.awake[hour]
		if h.suspended > 0 {
			limit = time.Hour
		}
		if seconds > limit.Seconds()+h.rounding() {
			t.Fatalf("GPU %d is billed for %.3f s in hour %d, of %v", gpu, seconds, hour, limit)
		}
	}
	if awake := h.now - h.suspended; total > awake.Seconds()+h.rounding() {
		t.Fatalf("GPU %d is billed for %.3f s of %v", gpu, total, awake)
	}
	if total < h.owed[gpu].Seconds()-h.rounding() {
		t.Fatalf("GPU %d is billed for %.3f s, and was in use for at least %v", gpu, total, h.owed[gpu])
	}
}

// checkUsedTime covers gpu_seconds, which sharers do not divide.
func (h *history) checkUsedTime(t *rapid.T) {
	type workloadOnDevice struct {
		workload model.Workload
		device   model.DeviceID
	}
	used := map[workloadOnDevice]float64{}
	for _, r := range h.records {
		used[workloadOnDevice{r.Workload, r.Device.DeviceID}] += r.Get(model.GPUSeconds)
	}
	awake := h.now - h.suspended
	for key, seconds := range used {
		if seconds > awake.Seconds()+h.rounding() {
			t.Fatalf("%+v has a process for %.3f s of %v", key, seconds, awake)
		}
	}
}

// rounding is what the records' three decimals may add up to.
func (h *history) rounding() float64 { return 0.001 * float64(len(h.records)) }
