package accounting_test

import (
	"slices"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/model"
)

// A pattern sets what a job does with one of its GPUs, some time after its start.
type pattern func(since time.Duration, w *workload, g *gpu)

func set(w *workload, g *gpu, percent, memoryPercent, watts, linkBytesPerSecond float64) {
	w.percent = percent
	g.memoryPercent = memoryPercent
	g.watts = watts
	g.linkBytesPerSecond = linkBytesPerSecond
}

func spins(since time.Duration, w *workload, g *gpu) {
	set(w, g, 100, 0, 120+float64(since/cycleTime%3), 0)
}

func trains(_ time.Duration, w *workload, g *gpu) { set(w, g, 100, 45, 620, 20e9) }

func idles(_ time.Duration, w *workload, g *gpu) { set(w, g, 0, 0, 110, 0) }

func during(from, to time.Duration, then, otherwise pattern) pattern {
	return func(since time.Duration, w *workload, g *gpu) {
		if since > from && since <= to {
			then(since, w, g)
		} else {
			otherwise(since, w, g)
		}
	}
}

// stalledNow returns the gauge of the job.
func (h *host) stalledNow() backend.Reading {
	at := slices.IndexFunc(h.view.Rows, func(r *accounting.Row) bool { return r.Name == "7" })
	return h.view.Rows[at].StalledSeconds
}

func TestStalls(t *testing.T) {
	const end = 40 * time.Minute
	loadsData := func(since time.Duration, w *workload, g *gpu) {
		set(w, g, float64(since/cycleTime%2)*100, 1, 125, 0)
	}
	exchanges := func(_ time.Duration, w *workload, g *gpu) { set(w, g, 100, 2, 130, 5e9) }
	computesInCache := func(_ time.Duration, w *workload, g *gpu) { set(w, g, 100, 1, 550, 0) }
	drawsUnevenly := func(since time.Duration, w *workload, g *gpu) {
		set(w, g, 100, 1, 110+float64(since/time.Minute%2)*80, 0)
	}
	hangs := during(10*time.Minute, end, spins, trains)

	for name, c := range map[string]struct {
		first, second pattern
		// now is the gauge at the end, and total the column for each GPU, in seconds.
		now, total float64
	}{
		"hangs in a collective":        {hangs, hangs, 1790, 1790},
		"waits for a rank that died":   {hangs, during(10*time.Minute, end, idles, trains), 1790, 1790},
		"hangs, and then goes on":      {during(0, 20*time.Minute, spins, trains), during(0, 20*time.Minute, spins, trains), 0, 1190},
		"trains":                       {first: trains, second: trains},
		"loads data":                   {first: loadsData, second: loadsData},
		"is idle":                      {first: idles, second: idles},
		"has one GPU that still works": {first: spins, second: trains},
		"only exchanges data":          {first: exchanges, second: exchanges},
		"computes within its caches":   {first: computesInCache, second: computesInCache},
		"draws power unevenly":         {first: drawsUnevenly, second: drawsUnevenly},
		"saves a checkpoint for five minutes": {
			first: during(20*time.Minute, 25*time.Minute, idles, trains), second: during(20*time.Minute, 25*time.Minute, spins, trains),
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			first := h.start(job("7", "alice", 0))
			second := h.start(workload{kind: model.KindSlurmJob, name: "7", user: "alice", gpu: 1})
			for since := cycleTime; since <= end; since += cycleTime {
				c.first(since, first, &h.gpus[0])
				c.second(since, second, &h.gpus[1])
				h.cycle(cycleTime)
				if since%(7*time.Minute) == 0 {
					h.restart()
				}
			}
			if got := h.stalledNow(); got != backend.Value(c.now) {
				t.Errorf("the gauge is %v, want %v", got, c.now)
			}
			h.want(h.sumOf("7"), figures{model.StalledSeconds: 2 * c.total, model.BilledSeconds: 2 * end.Seconds()})
		})
	}
}

func TestAStallShowsOnlyAfterTenMinutes(t *testing.T) {
	h := newHost(t)
	spins(0, h.start(job("7", "alice", 0)), &h.gpus[0])
	h.run(10 * time.Minute)
	if got := h.stalledNow(); got != backend.Value(0) {
		t.Errorf("after 9:50: %v", got)
	}
	h.cycle(cycleTime)
	if got := h.stalledNow(); got != backend.Value(600) {
		t.Errorf("after 10:00: %v", got)
	}
}

func TestAnIdleWorkloadBesideOneThatSpinsIsNotStalled(t *testing.T) {
	h := newHost(t)
	h.start(unit("xorg", 0))
	spins(0, h.start(job("7", "alice", 0)), &h.gpus[0])
	h.run(20 * time.Minute)
	h.want(h.sumOf("xorg"), figures{model.StalledSeconds: 0})
	h.want(h.sumOf("7"), figures{model.StalledSeconds: 1190})
}
