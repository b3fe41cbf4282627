// Package month simulates a month of jobs on one host, and takes it through the real fold and the
// real writer of usage records.
package month

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// Hostname is the name of the host.
const Hostname = "gpu-node-01"

const idleWatts = 60

// A Lane is a place where jobs run one after another. Two lanes on one device share it.
type Lane struct {
	GPU      int
	Instance int // of MIG, or 0
	Ratio    float64
	Kind     string
	Hooked   bool

	job  *Job
	next time.Duration // when the job ends, or the next begins
}

// A Job has the truth about one job. Its times count from the start of the month.
type Job struct {
	Lane       *Lane
	ID         int
	Start, End time.Duration
	Percent    float64 // of utilization; at 0 it has no process

	User, Account string
}

// A host simulates the GPUs, the jobs and the clocks, and says what a cycle would read.
type host struct {
	random *rand.Rand
	lanes  []*Lane
	// length draws how long a job runs.
	length func(*rand.Rand) time.Duration
	Jobs   []*Job
	// Judged has health judged in each cycle, which takes longer. The records then have unfit time.
	Judged bool

	now, booted time.Duration
	boots       int
	counters    []float64 // millijoules
	notes       []observed.JobNote
	gpus        []backend.Device
}

// Between draws a time whose logarithm is evenly spread.
func Between(random *rand.Rand, low, high time.Duration) time.Duration {
	return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), random.Float64())).Round(observed.Tick)
}

func newHost(seed uint64, length func(*rand.Rand) time.Duration, lanes ...*Lane) *host {
	h := &host{random: rand.New(rand.NewPCG(seed, 0)), length: length, lanes: lanes}
	for _, lane := range lanes {
		if lane.GPU == len(h.gpus) {
			n := lane.GPU
			h.counters = append(h.counters, 0)
			h.gpus = append(h.gpus, backend.Device{Identity: backend.Identity{
				UUID: fmt.Sprintf("GPU-00000000-0000-4000-8000-%012d", n), Index: n, Minor: fmt.Sprint(n),
				Name: "NVIDIA H100 80GB HBM3", PCIBusID: fmt.Sprintf("00000000:%02X:00.0", n+1),
			}, ProcessStatus: backend.OK, SampleStatus: backend.OK})
			for field, value := range map[backend.Field]float64{
				backend.MIGMode: 0, backend.PowerLimit: 700_000, backend.Power: 512_345, backend.Temperature: 61,
				backend.MemoryTotal: 85_520_809_984, backend.ClockEvents: 0, backend.MemoryUtilization: 30,
			} {
				h.gpus[n].Readings[field] = backend.Value(value)
			}
		}
		if gpu := &h.gpus[lane.GPU]; lane.Instance > 0 {
			gpu.Readings[backend.MIGMode] = backend.Value(1)
			gpu.Slices = 7
			gpu.InstanceStatus = backend.OK
			gpu.Instances = append(gpu.Instances, backend.Instance{ID: lane.Instance, Slices: int(math.Round(7 * lane.Ratio))})
		}
	}
	h.boot(0)
	return h
}

// boot ends all jobs at the last moment that the records can know of.
func (h *host) boot(known time.Duration) {
	for _, job := range h.Jobs {
		if job.End > known {
			job.End = max(known, job.Start)
		}
	}
	h.boots++
	h.booted = h.now + 2*time.Minute
	h.notes = nil
	h.now = h.booted + 30*time.Second
	clear(h.counters)
	for _, lane := range h.lanes {
		lane.job = nil
		lane.next = h.now + Between(h.random, time.Minute, 2*time.Minute)
	}
}

// advance goes on to a time, or to a hook that comes before it.
func (h *host) advance(to time.Duration) {
	for hook := false; h.now < to && !hook; {
		next := to
		for _, lane := range h.lanes {
			next = min(next, lane.next)
		}
		milliseconds := float64((next - h.now).Milliseconds())
		for i := range h.counters {
			h.counters[i] += idleWatts * milliseconds
		}
		h.now = next
		for _, lane := range h.lanes {
			if lane.job != nil {
				h.counters[lane.GPU] += math.Round(3*lane.job.Percent*lane.Ratio) * milliseconds
			}
			if lane.next == next {
				h.turn(lane)
				hook = hook || lane.Hooked
			}
		}
	}
}

// turn starts or ends a lane's job.
func (h *host) turn(lane *Lane) {
	job := lane.job
	if job != nil {
		lane.job = nil
		lane.next = h.now + Between(h.random, time.Second, 10*time.Minute)
	} else {
		id := 1_000_000 + len(h.Jobs)
		job = &Job{Lane: lane, ID: id, Start: h.now, End: h.now + h.length(h.random), User: fmt.Sprint("user", id%6), Account: fmt.Sprint("project", id%3)}
		if !lane.Hooked || h.random.IntN(10) > 0 {
			job.Percent = float64(5 + h.random.IntN(95))
		}
		lane.job = job
		lane.next = job.End
		h.Jobs = append(h.Jobs, job)
	}
	if lane.Hooked {
		h.notes = append(h.notes, observed.JobNote{
			Name: fmt.Sprint(job.ID, lane.job == nil), End: lane.job == nil, At: h.now - h.booted,
			Job: fmt.Sprint(job.ID), User: job.User, Account: job.Account, Cluster: "cluster1", Partition: "gpu", Indexes: []int{lane.GPU},
		})
	}
}

func (h *host) observe() *observed.Observation {
	o := &observed.Observation{
		Hostname: Hostname, BootID: fmt.Sprint(h.boots), Uptime: h.now - h.booted, Date: time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC).Add(h.now),
		Consulted: observed.Sources{observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromJobs},
		Snapshot:  backend.Snapshot{Devices: h.gpus}, Processes: map[int]observed.Identity{}, Slurm: observed.Slurm{Notes: h.notes},
	}
	if h.Judged {
		o.Consulted = append(o.Consulted, observed.FromBus)
	}
	for i := range h.gpus {
		gpu := &h.gpus[i]
		gpu.ReadAt = o.Uptime
		gpu.Readings[backend.Energy] = backend.Value(1e9 + h.counters[i])
		gpu.Readings[backend.GPUUtilization] = backend.Value(0)
		gpu.Processes = nil
		gpu.Samples = nil
	}
	for _, lane := range h.lanes {
		job := lane.job
		gpu := &h.gpus[lane.GPU]
		if job == nil || job.Percent == 0 || job.Start == h.now {
			continue
		}
		o.Processes[job.ID] = observed.Identity{
			Visible: true, Start: uint64((job.Start - h.booted) / observed.Tick), User: job.User,
			Owner: observed.Owner{Kind: lane.Kind, Workload: fmt.Sprint(job.ID)},
		}
		process := backend.Process{PID: job.ID, Compute: true, Memory: backend.Value(float64(1+job.ID%70) * (1 << 30))}
		if lane.Instance > 0 {
			process.Placements = []backend.Placement{{GPUInstance: lane.Instance}}
		} else {
			gpu.Samples = append(gpu.Samples, backend.Sample{PID: job.ID, SM: job.Percent})
			gpu.Readings[backend.GPUUtilization] = backend.Value(min(gpu.Readings[backend.GPUUtilization].Value+job.Percent, 100))
		}
		gpu.Processes = append(gpu.Processes, process)
	}
	return o
}
