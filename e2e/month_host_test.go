package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

const monthIdleWatts = 60

// A monthLane is a place where jobs run one after another. Two lanes on one device share it.
type monthLane struct {
	gpu      int
	instance int // of MIG, or 0
	ratio    float64
	kind     string
	hooked   bool

	job  *monthJob
	next time.Duration // when the job ends, or the next begins
}

// A monthJob has the truth about one job. Its times count from the start of the month.
type monthJob struct {
	lane       *monthLane
	id         int
	start, end time.Duration
	percent    float64 // of utilization; at 0 it has no process

	user, account string
}

// A monthHost simulates the GPUs, the jobs and the clocks, and says what a cycle would read.
type monthHost struct {
	random *rand.Rand
	lanes  []*monthLane
	// length draws how long a job runs.
	length func(*rand.Rand) time.Duration
	jobs   []*monthJob

	now, booted time.Duration
	boots       int
	counters    []float64 // millijoules
	notes       []observed.JobNote
	gpus        []backend.Device
}

// monthBetween draws a time whose logarithm is evenly spread.
func monthBetween(random *rand.Rand, low, high time.Duration) time.Duration {
	return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), random.Float64())).Round(observed.Tick)
}

func newMonthHost(seed uint64, length func(*rand.Rand) time.Duration, lanes ...*monthLane) *monthHost {
	h := &monthHost{random: rand.New(rand.NewPCG(seed, 0)), length: length, lanes: lanes}
	for _, lane := range lanes {
		if lane.gpu == len(h.gpus) {
			n := lane.gpu
			h.counters = append(h.counters, 0)
			h.gpus = append(h.gpus, backend.Device{Identity: backend.Identity{
				UUID: fmt.Sprintf("GPU-00000000-0000-4000-8000-%012d", n), Index: n, Minor: fmt.Sprint(n),
				Name: "NVIDIA H100 80GB HBM3", PCIBusID: fmt.Sprintf("00000000:%02X:00.0", n+1),
			}, ProcessStatus: backend.OK, SampleStatus: backend.OK})
			h.gpus[n].Readings[backend.MIGMode], h.gpus[n].Readings[backend.PowerLimit] = backend.Value(0), backend.Value(700_000)
		}
		if gpu := &h.gpus[lane.gpu]; lane.instance > 0 {
			gpu.Readings[backend.MIGMode], gpu.Slices, gpu.InstanceStatus = backend.Value(1), 7, backend.OK
			gpu.Instances = append(gpu.Instances, backend.Instance{ID: lane.instance, Slices: int(math.Round(7 * lane.ratio))})
		}
	}
	h.boot(0)
	return h
}

// boot ends all jobs at the last moment that the records can know of.
func (h *monthHost) boot(known time.Duration) {
	for _, job := range h.jobs {
		if job.end > known {
			job.end = max(known, job.start)
		}
	}
	h.boots, h.booted, h.notes = h.boots+1, h.now+2*time.Minute, nil
	h.now = h.booted + 30*time.Second
	clear(h.counters)
	for _, lane := range h.lanes {
		lane.job, lane.next = nil, h.now+monthBetween(h.random, time.Minute, 2*time.Minute)
	}
}

// advance goes on to a time, or to a hook that comes before it.
func (h *monthHost) advance(to time.Duration) {
	for hook := false; h.now < to && !hook; {
		next := to
		for _, lane := range h.lanes {
			next = min(next, lane.next)
		}
		milliseconds := float64((next - h.now).Milliseconds())
		for i := range h.counters {
			h.counters[i] += monthIdleWatts * milliseconds
		}
		h.now = next
		for _, lane := range h.lanes {
			if lane.job != nil {
				h.counters[lane.gpu] += math.Round(3*lane.job.percent*lane.ratio) * milliseconds
			}
			if lane.next == next {
				h.turn(lane)
				hook = hook || lane.hooked
			}
		}
	}
}

// turn starts or ends a lane's job.
func (h *monthHost) turn(lane *monthLane) {
	job := lane.job
	if job != nil {
		lane.job, lane.next = nil, h.now+monthBetween(h.random, time.Second, 10*time.Minute)
	} else {
		id := 1_000_000 + len(h.jobs)
		job = &monthJob{lane: lane, id: id, start: h.now, end: h.now + h.length(h.random), user: fmt.Sprint("user", id%6), account: fmt.Sprint("project", id%3)}
		if !lane.hooked || h.random.IntN(10) > 0 {
			job.percent = float64(5 + h.random.IntN(95))
		}
		lane.job, lane.next, h.jobs = job, job.end, append(h.jobs, job)
	}
	if lane.hooked {
		h.notes = append(h.notes, observed.JobNote{
			Name: fmt.Sprint(job.id, lane.job == nil), End: lane.job == nil, At: h.now - h.booted,
			Job: fmt.Sprint(job.id), User: job.user, Account: job.account, Indexes: []int{lane.gpu},
		})
	}
}

func (h *monthHost) observe() *observed.Observation {
	o := &observed.Observation{
		Hostname: "gpu-node-01", BootID: fmt.Sprint(h.boots), Uptime: h.now - h.booted, Date: time.Date(2026, 11, 1, 0, 0, 0, 0, time.UTC).Add(h.now),
		Consulted: observed.Sources{observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromJobs},
		Snapshot:  backend.Snapshot{Devices: h.gpus}, Processes: map[int]observed.Identity{}, Slurm: observed.Slurm{Notes: h.notes},
	}
	for i := range h.gpus {
		gpu := &h.gpus[i]
		gpu.ReadAt, gpu.Readings[backend.Energy], gpu.Processes, gpu.Samples = o.Uptime, backend.Value(1e9+h.counters[i]), nil, nil
	}
	for _, lane := range h.lanes {
		job, gpu := lane.job, &h.gpus[lane.gpu]
		if job == nil || job.percent == 0 || job.start == h.now {
			continue
		}
		o.Processes[job.id] = observed.Identity{
			Visible: true, Start: uint64((job.start - h.booted) / observed.Tick), User: job.user,
			Owner: observed.Owner{Kind: lane.kind, Workload: fmt.Sprint(job.id)},
		}
		process := backend.Process{PID: job.id, Compute: true, Memory: backend.Value(float64(1+job.id%70) * (1 << 30))}
		if lane.instance > 0 {
			process.Placements = []backend.Placement{{GPUInstance: lane.instance}}
		} else {
			gpu.Samples = append(gpu.Samples, backend.Sample{PID: job.id, SM: job.percent})
		}
		gpu.Processes = append(gpu.Processes, process)
	}
	return o
}
