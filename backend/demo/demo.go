// Package demo is a back end that simulates a host with four unlike GPUs. It also writes that
// host's /proc, /sys, kubelet files and kernel log, so that the real code does all the rest.
package demo

import (
	"errors"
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
	wave = 100
	// softwareThermal is the bit of that reason among the clock events.
	softwareThermal = 0x20
)

// Backend implements backend.Backend.
type Backend struct {
	root host.Root
	// now is the simulated boot clock in this cycle, and processes are those that have started by then.
	now       time.Duration
	processes []process
}

// New returns a back end that keeps the simulated host's files under root.
func New(root string) *Backend { return &Backend{root: host.Root(root)} }

// Close does nothing: the files stay for the next cycle.
func (b *Backend) Close() {}

// Survey starts and ends the simulated processes.
func (b *Backend) Survey(*backend.Request) (backend.Driver, error) {
	c, ok := b.readClock()
	if !ok {
		return backend.Driver{}, errors.New("the demo host's directory has been removed")
	}
	b.now = host.Uptime() + c.Offset
	b.processes = processes(b.now)
	return backend.Driver{Version: "590.48.01", CUDAVersion: "13.1", Count: len(cards())}, b.advance()
}

// Identify names a simulated GPU.
func (b *Backend) Identify(slot int) (backend.Identity, error) {
	c := cards()[slot]
	return backend.Identity{UUID: c.uuid, Index: slot, Minor: fmt.Sprint(slot), Name: c.name, PCIBusID: c.bus}, nil
}

// Read derives all readings from the clock, so that they carry on from run to run.
func (b *Backend) Read(slot int, req *backend.Request, dev *backend.Device) error {
	c := cards()[slot]
	dev.ReadAt = b.now
	dev.VBIOS = "96.00.00.00.01"
	dev.Serial = serial(slot)
	load, work, held := b.list(slot, dev)

	values := c.values(b.now.Seconds(), load, work)
	values[backend.MemoryUsed] = held
	values[backend.MemoryFree] = values[backend.MemoryTotal] - values[backend.MemoryReserved] - held
	values[backend.ComputeProcesses] = float64(len(dev.Processes))
	values[backend.GraphicsProcesses] = 0
	if slot == remapGPU && b.now >= remapAt {
		values[backend.RemappedCorrectable] = 2
		values[backend.RemapPending] = 1
	}
	if slot == hotGPU && hotSpell().has(b.now) {
		values[backend.Temperature] = 92
		values[backend.ClockEvents] = softwareThermal
	}
	for f := range backend.NumFields {
		if value, ok := values[f]; ok && req.Wants(f) {
			dev.Readings.Set(f, backend.Value(value))
		} else if req.Wants(f) {
			dev.Readings[f].Status = backend.Unsupported
		}
	}

	dev.LinkStatus = backend.OK
	none := backend.Value(0)
	traffic := backend.Value(math.Round(work * 2e9))
	dev.Links = slices.Repeat([]backend.Link{{
		Up: backend.Value(1), Transmitted: traffic, Received: traffic, Replays: none, Recoveries: none, CRCErrors: none,
	}}, c.links)
	for _, instance := range c.instances {
		dev.Slices = 7
		dev.SampleStatus = backend.Unsupported
		dev.Samples = nil
		dev.Instances = append(dev.Instances, b.readInstance(instance, req))
	}
	return nil
}

// swing returns the load of a process that has a GPU to itself, from 0.4 to 0.9, and its integral.
func swing(t time.Duration, slot int) (load, work float64) {
	phase := 2*math.Pi*t.Seconds()/wave + float64(slot)
	return 0.65 + 0.25*math.Sin(phase), 0.65*t.Seconds() - 0.25*wave/(2*math.Pi)*math.Cos(phase)
}

// list adds the GPU's processes and their samples. It returns their load, all the work that
// the GPU has done since boot, and the memory that they hold.
func (b *Backend) list(slot int, dev *backend.Device) (load, work, held float64) {
	dev.ProcessStatus = backend.OK
	dev.SampleStatus = backend.OK
	dev.InstanceStatus = backend.OK
	for _, p := range b.processes {
		if p.gpu != slot {
			continue
		}
		_, before := swing(p.from, slot)
		if !p.has(b.now) {
			_, after := swing(p.to, slot)
			work += p.share * (after - before)
			continue
		}
		now, after := swing(b.now, slot)
		load += p.share * now
		work += p.share * (after - before)
		held += p.mebibytes * mebibyte

		listed := backend.Process{PID: p.pid, Compute: true, Memory: backend.Value(p.mebibytes * mebibyte)}
		if p.instance != 0 {
			listed.Placements = []backend.Placement{{GPUInstance: p.instance}}
		}
		dev.Processes = append(dev.Processes, listed)
		dev.Samples = append(dev.Samples, backend.Sample{PID: p.pid, SM: math.Round(100 * now * p.share), Memory: math.Round(40 * now * p.share)})
	}
	return load, work, held
}

func (b *Backend) readInstance(instance backend.Instance, req *backend.Request) backend.Instance {
	var load, used float64
	for _, p := range b.processes {
		if p.instance == instance.ID && p.has(b.now) {
			load, _ = swing(b.now, p.gpu)
			used += p.mebibytes * mebibyte
		}
	}
	size := map[int]float64{2: 33280, 3: 71424}[instance.Slices] * mebibyte
	instance.Readings.SetMemory(backend.Value(size), backend.Value(used), backend.Value(size-used), backend.Value(0))
	for f, value := range activity(load) {
		if req.Wants(f) {
			instance.Readings.Set(f, backend.Value(value))
		}
	}
	return instance
}
