// Package sample makes up believable usage records and events, for the demo, the tests and the
// benchmark. The same arguments always give the same history.
package sample

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/write/history"
	"gpu-textfile-collector/internal/write/records"
)

// A Host is a machine whose past is made up.
type Host struct {
	Name string
	// Queues divide its cards. Each runs one workload at a time.
	Queues []Queue
	// FirstJob is the lowest id of its jobs. They go up by 8 an hour.
	FirstJob int
	// Unlucky gives the first queue a throttled job, a stalled one, and one that a fault ends.
	Unlucky bool
}

// A Queue is some cards that workloads of one kind take together.
type Queue struct {
	// Kind is model.KindSlurmJob, model.KindPod or model.KindUnit. A unit holds no allocation.
	Kind  string
	Cards []Card
}

// A Card is a GPU. Its Device needs no host.
type Card struct {
	model.Device
	Serial              string
	IdleWatts, MaxWatts float64
	MemoryBytes         float64
	// MIG has the ids of its instances, which have 2 slices of 7 each. Each runs its own workloads.
	MIG []string
}

// History is what a host would have stored.
type History struct {
	Records []model.Record
	Events  []health.Event
}

// Store adds it to a data directory.
func (h *History) Store(dataDir string) error {
	if err := records.File(dataDir, h.Records); err != nil || len(h.Events) == 0 {
		return err
	}
	return history.Append(dataDir, h.Events)
}

// Server returns a host with H100s, on which each Slurm job takes some of them. Hosts with
// different numbers have different names, cards and job ids.
func Server(number, gpus, gpusPerJob int) Host {
	h := Host{Name: fmt.Sprintf("node%03d", number), FirstJob: 100_000 * number}
	for i := range gpus {
		if i%gpusPerJob == 0 {
			h.Queues = append(h.Queues, Queue{Kind: model.KindSlurmJob})
		}
		device := model.Device{
			DeviceID: model.DeviceID{GPU: fmt.Sprintf("GPU-5a3b1e00-0000-4000-8000-%08d%04d", number, i)},
			Index:    fmt.Sprint(i), Minor: fmt.Sprint(i), PCIBusID: fmt.Sprintf("00000000:%02X:00.0", 0x18+0x10*i),
			Model: "NVIDIA H100 80GB HBM3",
		}
		queue := &h.Queues[len(h.Queues)-1]
		queue.Cards = append(queue.Cards, Card{Device: device, Serial: fmt.Sprintf("16500%06d%02d", number, i), IdleWatts: 70, MaxWatts: 700, MemoryBytes: 80 << 30})
	}
	return h
}

// History makes up the time between two moments.
func (h Host) History(from, until time.Time) *History {
	seed := fnv.New64a()
	seed.Write([]byte(h.Name))
	s := &simulation{Host: h, span: span{from, until}, random: rand.New(rand.NewPCG(seed.Sum64(), 0))}
	// Some hosts are in less demand than others.
	s.meanGap = time.Duration((0.7 + 4*s.random.Float64()*s.random.Float64()) * float64(time.Hour))

	var queues []*queueRun
	for i := range h.Queues {
		queues = append(queues, s.schedule(i))
	}
	for start := from.Truncate(time.Hour); start.Before(until); start = start.Add(time.Hour) {
		hour := s.overlap(span{start, start.Add(time.Hour)})
		for _, q := range queues {
			s.recordHour(q, hour)
		}
	}
	return &s.history
}

// A simulation is the state of one call of History.
type simulation struct {
	Host
	span
	random  *rand.Rand
	meanGap time.Duration
	history History
}

// A span is a stretch of time.
type span struct{ from, until time.Time }

func (s span) seconds() float64 { return max(s.until.Sub(s.from).Seconds(), 0) }

func (s span) overlap(other span) span {
	if other.from.After(s.from) {
		s.from = other.from
	}
	if other.until.Before(s.until) {
		s.until = other.until
	}
	return s
}

// hours returns the part of the span between two numbers of hours from its start.
func (s span) hours(from, until float64) span {
	after := func(hours float64) time.Time { return s.from.Add(time.Duration(hours * float64(time.Hour))) }
	return span{after(from), after(until)}
}
