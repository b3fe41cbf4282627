package accounting_test

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// The tests run a simulated host through the whole fold, and look at the records that come out.

const (
	cycleTime  = 10 * time.Second
	limitWatts = 700
	// migGPU has an instance for each entry of migSlices, whose ids count from 1.
	migGPU = 2
	// sharesPerGPU is how many ids the device plugin has for each card.
	sharesPerGPU = 4
)

var migSlices = []int{3, 2, 1}

// bootDate is on the hour, so an hour of the boot clock is one of the records.
var bootDate = time.Date(2026, 11, 1, 8, 0, 0, 0, time.UTC)

type tester interface {
	Helper()
	Fatalf(string, ...any)
}

type host struct {
	t              tester
	now, suspended time.Duration
	gpus           [3]gpu
	workloads      []*workload
	notes          []observed.JobNote
	started        int
	driverDown     bool

	state fold.State
	view  *fold.View
	// records holds the last copy of each, by id.
	records map[string]model.Record
}

type gpu struct {
	watts, memoryPercent, linkBytesPerSecond float64
	clockEvents                              float64
	counterFails, samplesFail                bool
	// down is set while the GPU does not answer at all.
	down bool

	millijoules, linkBytes float64
}

// A holding is how a workload holds its device.
type holding int

const (
	nothing holding = iota
	byHook
	byKubelet
)

type workload struct {
	kind, name, user string
	gpu, instance    int
	holds            holding
	// shares is what a pod has of sharesPerGPU, and mpsPercent what a job has if not all.
	shares, mpsPercent int
	// noProcess leaves the device unused. percent is the process's utilization otherwise.
	noProcess bool
	percent   float64
	// unnamed is set for a pod whose name never comes, so that its first charges are late.
	unnamed bool

	pid       int
	startedAt time.Duration
}

func newHost(t tester) *host {
	h := &host{t: t, now: time.Minute, records: map[string]model.Record{}}
	for i := range h.gpus {
		h.gpus[i] = gpu{watts: 60, millijoules: 1e9}
	}
	h.cycle(0)
	return h
}

func uuid(gpu int) string { return fmt.Sprint("GPU-", gpu) }

func migUUID(instance int) string { return fmt.Sprint("MIG-", instance) }

func (w *workload) deviceUUID() string {
	if w.instance > 0 {
		return migUUID(w.instance)
	}
	return uuid(w.gpu)
}

func (h *host) start(w workload) *workload {
	h.started++
	w.pid = 100 + h.started
	w.startedAt = h.now
	h.workloads = append(h.workloads, &w)
	h.runHook(&w, false)
	return &w
}

func (h *host) end(w *workload) {
	h.workloads = slices.DeleteFunc(h.workloads, func(other *workload) bool { return other == w })
	h.runHook(w, true)
}

func (h *host) runHook(w *workload, end bool) {
	if w.holds == byHook {
		h.notes = append(h.notes, observed.JobNote{
			Name: fmt.Sprint(w.pid, end), End: end, At: h.now, Job: w.name, User: w.user, Account: "of-" + w.user,
			UUIDs: []string{w.deviceUUID()}, MPSPercent: w.mpsPercent,
		})
	}
}

// answers reports whether a cycle can read a GPU.
func (h *host) answers(gpu int) bool { return !h.driverDown && !h.gpus[gpu].down }

// pass lets time go by without a cycle.
func (h *host) pass(d time.Duration) {
	h.now += d
	for i := range h.gpus {
		g := &h.gpus[i]
		g.millijoules += g.watts * float64(d.Milliseconds())
		g.linkBytes += g.linkBytesPerSecond * d.Seconds()
	}
}

func (h *host) suspend(d time.Duration) {
	h.now += d
	h.suspended += d
}

// run runs the timer for some time.
func (h *host) run(d time.Duration) {
	for range d / cycleTime {
		h.cycle(cycleTime)
	}
}

// cycle runs one after a pause, and takes its records as the writer does.
func (h *host) cycle(pause time.Duration) {
	h.pass(pause)
	options := fold.Options{Usage: true, Ledger: ledger.Options{Retention: 5 * time.Minute}}
	h.state, h.view = fold.Fold(h.state, h.observe(), options)
	h.notes = nil
	for r := range h.state.Usage.Copies(h.now) {
		h.records[fmt.Sprint(r.Stream, "-", r.Number)] = r
	}
	h.state.Usage.Closed = nil
}

// restart passes the state through its saved form.
func (h *host) restart() {
	saved, err := json.Marshal(h.state)
	if err != nil {
		h.t.Fatalf("%v", err)
	}
	h.state = fold.State{}
	if err := json.Unmarshal(saved, &h.state); err != nil {
		h.t.Fatalf("%v", err)
	}
}

// loseState keeps only what the data directory knows.
func (h *host) loseState() {
	running := h.state.Allocations.RunningJobs()
	h.state = fold.State{}
	h.state.Allocations = h.state.Allocations.Resume(running, h.now)
}

func (h *host) observe() *observed.Observation {
	o := &observed.Observation{
		Hostname: "node1", BootID: "boot", Uptime: h.now, Suspended: h.suspended, Date: bootDate.Add(h.now),
		Consulted: observed.Sources{observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromJobs, observed.FromPods},
		Processes: map[int]observed.Identity{},
		Slurm:     observed.Slurm{Notes: h.notes},
	}
	for i := range h.gpus {
		o.Snapshot.Devices = append(o.Snapshot.Devices, h.readGPU(i))
	}
	o.Snapshot.Driver.Count = len(h.gpus)
	for _, w := range h.workloads {
		if w.holds == byKubelet {
			addGrant(&o.Kubelet.Checkpoint, w)
		}
		if !w.noProcess {
			o.Processes[w.pid] = w.identity()
			addProcess(&o.Snapshot.Devices[w.gpu], w)
		}
	}
	for i, g := range h.gpus {
		d := &o.Snapshot.Devices[i]
		if g.samplesFail {
			d.SampleStatus = backend.Failed
			d.Samples = nil
		}
		if g.down {
			*d = backend.Device{Identity: d.Identity, Fault: backend.Faultf(backend.Unknown, "no answer")}
		}
	}
	if h.driverDown {
		o.Snapshot = backend.Snapshot{Fault: backend.Faultf(backend.Unknown, "no answer")}
	}
	return o
}

func (h *host) readGPU(i int) backend.Device {
	g := &h.gpus[i]
	d := backend.Device{
		Identity: backend.Identity{UUID: uuid(i), Index: i, Minor: fmt.Sprint(i), Name: "H100", PCIBusID: fmt.Sprintf("00000000:0%d:00.0", i+1)},
		ReadAt:   h.now, ProcessStatus: backend.OK, SampleStatus: backend.OK, LinkStatus: backend.OK,
		Links: []backend.Link{{Up: backend.Value(1), Transmitted: backend.Value(g.linkBytes), Received: backend.Value(0)}},
	}
	d.Readings[backend.MIGMode] = backend.Value(0)
	d.Readings[backend.PowerLimit] = backend.Value(1000 * limitWatts)
	d.Readings[backend.Power] = backend.Value(1000 * g.watts)
	d.Readings[backend.Temperature] = backend.Value(30 + g.watts/10)
	d.Readings[backend.ClockEvents] = backend.Value(g.clockEvents)
	d.Readings[backend.Energy] = backend.Value(g.millijoules)
	if g.counterFails {
		d.Readings[backend.Energy] = backend.Reading{Status: backend.Failed}
	}
	if i != migGPU {
		d.Readings[backend.GPUUtilization] = backend.Value(0)
		d.Readings[backend.MemoryUtilization] = backend.Value(g.memoryPercent)
		return d
	}
	d.Readings[backend.MIGMode] = backend.Value(1)
	d.Slices = 7
	d.InstanceStatus = backend.OK
	d.SampleStatus = backend.Unsupported
	for n, size := range migSlices {
		d.Instances = append(d.Instances, backend.Instance{ID: n + 1, Slices: size, UUIDs: backend.MIGUUIDs{migUUID(n + 1)}})
	}
	return d
}

func (w *workload) identity() observed.Identity {
	id := observed.Identity{Visible: true, Start: uint64(w.startedAt / observed.Tick), User: w.user}
	id.Owner = observed.Owner{Kind: w.kind, Workload: w.name}
	if w.kind == model.KindPod {
		id.Namespace = "ml"
		id.PodUID = "uid-" + w.name
	}
	if w.unnamed {
		id.Missing = observed.PartOwner
	}
	return id
}

func addProcess(d *backend.Device, w *workload) {
	p := backend.Process{PID: w.pid, Compute: true, MPSClient: w.mpsPercent > 0, Memory: backend.Value(1 << 30)}
	if w.gpu == migGPU {
		p.Placements = []backend.Placement{{GPUInstance: max(w.instance, 1)}}
	} else {
		utilization := &d.Readings[backend.GPUUtilization]
		utilization.Value = min(utilization.Value+w.percent, 100)
	}
	d.Processes = append(d.Processes, p)
	if w.gpu != migGPU && w.percent > 0 && !p.MPSClient {
		d.Samples = append(d.Samples, backend.Sample{PID: w.pid, SM: w.percent})
	}
}

func addGrant(table *observed.GrantTable, w *workload) {
	name := observed.DeviceName{Resource: "nvidia.com/gpu", UUID: w.deviceUUID(), Shared: true}
	at := slices.IndexFunc(table.Devices, func(d observed.PluginDevice) bool { return d.DeviceName == name })
	if at < 0 {
		at = len(table.Devices)
		table.Devices = append(table.Devices, observed.PluginDevice{DeviceName: name, Registered: sharesPerGPU})
	}
	table.Grants = append(table.Grants, observed.Grant{UID: "uid-" + w.name, Namespace: "ml", Pod: w.name, Device: at, IDs: w.shares})
}

// sum adds up the records that match.
func (h *host) sum(matches func(*model.Record) bool) (sum model.Amounts) {
	for _, r := range h.records {
		if matches(&r) {
			sum.Add(&r.Amounts)
		}
	}
	return sum
}

func (h *host) sumOf(name string) model.Amounts {
	return h.sum(func(r *model.Record) bool { return r.Name == name })
}

// sumOfNobody adds up the first GPU's own records.
func (h *host) sumOfNobody() model.Amounts {
	return h.sum(func(r *model.Record) bool { return r.Kind == model.KindNone && r.Device.GPU == uuid(0) })
}

type figures = map[model.Column]float64

// unknown stands in figures for a column that must not be known.
const unknown = -1

// want compares some columns to a hundredth.
func (h *host) want(sum model.Amounts, want figures) {
	h.t.Helper()
	for column, value := range want {
		got, known := sum.Figure(column)
		if !known {
			got = unknown
		}
		if math.Abs(got-value) > 0.01 {
			all, _ := json.Marshal(sum)
			h.t.Fatalf("%s is %v, want %v; all columns: %s", model.Columns[column].Key, got, value, all)
		}
	}
}
