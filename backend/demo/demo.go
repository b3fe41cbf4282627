// Package demo is a back end that simulates a host with four unlike GPUs. It also writes that
// host's /proc, kubelet files and kernel log, so that the real code names the owners.
package demo

import (
	"fmt"
	"math"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

const (
	mebibyte = 1 << 20
	// wave is the period of the load, in seconds.
	wave = 90
)

// A card is the make of one simulated GPU. A zero stands for something that it lacks.
type card struct {
	name, uuid, bus      string
	mebibytes            float64
	idleWatts, maxWatts  float64
	mhz, memoryMHz, pcie float64
	links                int
	dataCentre, fan      bool
	instances            []backend.Instance
}

var cards = []card{
	{name: "NVIDIA H100 NVL (demo)", uuid: "GPU-de300000-0000-4000-8000-000000000000", bus: "00000000:1B:00.0",
		mebibytes: 95830, idleWatts: 60, maxWatts: 400, mhz: 1785, memoryMHz: 2619, pcie: 5, links: 4, dataCentre: true},
	{name: "NVIDIA L40S (demo)", uuid: "GPU-de300000-0000-4000-8000-000000000001", bus: "00000000:43:00.0",
		mebibytes: 46068, idleWatts: 35, maxWatts: 350, mhz: 2520, memoryMHz: 9001, pcie: 4, dataCentre: true},
	{name: "NVIDIA GeForce RTX 2080 SUPER (demo)", uuid: "GPU-de300000-0000-4000-8000-000000000002", bus: "00000000:61:00.0",
		mebibytes: 8192, idleWatts: 15, maxWatts: 250, mhz: 2145, memoryMHz: 7751, pcie: 3, fan: true},
	{name: "NVIDIA H200 (demo)", uuid: "GPU-de300000-0000-4000-8000-000000000003", bus: "00000000:83:00.0",
		mebibytes: 143771, idleWatts: 80, maxWatts: 700, mhz: 1980, memoryMHz: 3201, pcie: 5, links: 2, dataCentre: true,
		instances: []backend.Instance{{ID: 1, Profile: "3g.71gb"}, {ID: 2, Profile: "3g.71gb"}}},
}

// Backend implements backend.Backend.
type Backend struct {
	root host.Root
	// born is when the simulated host was first written, on the boot clock.
	born    time.Duration
	running []process
}

// New returns a back end that keeps the simulated host's files under root.
func New(root string) *Backend { return &Backend{root: host.Root(root)} }

// Close does nothing: the files stay for the next cycle.
func (b *Backend) Close() {}

// Survey starts and ends the simulated processes.
func (b *Backend) Survey(*backend.Request) (backend.Driver, error) {
	return backend.Driver{Version: "590.48.01", CUDAVersion: "13.1", Count: len(cards)}, b.advance(host.Uptime())
}

// Identify names a simulated GPU.
func (b *Backend) Identify(slot int) (backend.Identity, error) {
	c := cards[slot]
	return backend.Identity{UUID: c.uuid, Index: slot, Minor: fmt.Sprint(slot), Name: c.name, PCIBusID: c.bus}, nil
}

// Read derives all readings from the boot clock, so that they carry on from run to run.
func (b *Backend) Read(slot int, req *backend.Request, dev *backend.Device) error {
	c := cards[slot]
	dev.ReadAt, dev.VBIOS = host.Uptime(), "96.00.00.00.01"
	t := dev.ReadAt.Seconds()
	// The load swings between 0.4 and 0.9, and work is its integral.
	phase := 2*math.Pi*t/wave + float64(slot)
	load, work := 0.65+0.25*math.Sin(phase), 0.65*t+0.25*wave/(2*math.Pi)*(1-math.Cos(phase))

	held := b.list(slot, load, dev)
	values := c.values(t, load, work)
	values[backend.MemoryUsed] = held
	values[backend.MemoryFree] = values[backend.MemoryTotal] - values[backend.MemoryReserved] - held
	values[backend.ComputeProcesses], values[backend.GraphicsProcesses] = float64(len(dev.Processes)), 0
	for f := range backend.NumFields {
		if value, ok := values[f]; ok && req.Wants(f) {
			dev.Readings.Set(f, backend.Value(value))
		} else if req.Wants(f) {
			dev.Readings[f].Status = backend.Unsupported
		}
	}

	none, traffic := backend.Value(0), backend.Value(math.Round(work*2e9))
	dev.Links = slices.Repeat([]backend.Link{{
		Up: backend.Value(1), Transmitted: traffic, Received: traffic, Replays: none, Recoveries: none, CRCErrors: none,
	}}, c.links)
	for i, instance := range c.instances {
		size, used := backend.Value(71424*mebibyte), dev.Processes[i].Memory
		instance.Readings.SetMemory(size, used, backend.Value(size.Value-used.Value), none)
		for f, value := range activity(load / float64(i+1)) {
			instance.Readings.Set(f, backend.Value(value))
		}
		dev.Instances = append(dev.Instances, instance)
	}
	return nil
}

// list adds the GPU's processes and their samples, and returns the memory that they hold.
func (b *Backend) list(slot int, load float64, dev *backend.Device) (held float64) {
	dev.ProcessStatus, dev.SampleStatus = backend.OK, backend.OK
	for _, p := range b.running {
		if p.gpu != slot {
			continue
		}
		listed := backend.Process{PID: p.pid, Compute: true, Memory: backend.Value(p.mebibytes * mebibyte)}
		if p.instance != 0 {
			listed.Placements, dev.SampleStatus = []backend.Placement{{GPUInstance: p.instance}}, backend.Unsupported
		} else {
			dev.Samples = append(dev.Samples, backend.Sample{PID: p.pid, SM: math.Round(100 * load * p.share), Memory: math.Round(40 * load * p.share)})
		}
		dev.Processes = append(dev.Processes, listed)
		held += listed.Memory.Value
	}
	return held
}
