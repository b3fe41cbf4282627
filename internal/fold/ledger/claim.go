package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A claim is what one process used of one device in this cycle, before it is added to the totals.
type claim struct {
	*Process
	instance Instance
	gpu      *gpu // nil if the GPU was not read

	// work is the weight by which energy is divided, in percent. Under MIG it is that of the whole
	// instance, and under MPS that of all clients together.
	work backend.Reading
	// utilization is the part of work that is known to be this process's.
	utilization backend.Reading
	isMPSServer bool

	// share is its part of the counter's rise, in millijoules, and energy is the same after capping.
	share    float64
	hasShare bool
	energy   uint64
	// measured is set if it had the GPU to itself, so that its energy is no estimate.
	measured bool
	// undivided is set if the counter rose, and this claim's share is unknown.
	undivided bool

	// span is the GPU time to count in this cycle.
	span model.Interval
	// newlyListed is set if none of its time was counted before.
	newlyListed bool

	// released is the backlog of a process that stopped waiting for its name in this cycle.
	released Backlog
}

// A gpu is a GPU that was read in this cycle, with the claims on it.
type gpu struct {
	*backend.Device
	claims     []*claim
	mig        bool
	hasSamples bool
	// totalWork is the sum over all samples.
	totalWork float64
	// hasUnknownPIDs is set if a sample belongs to no tracked process.
	hasUnknownPIDs bool
	// interval is the time over which the energy counter rose.
	interval time.Duration
	// previouslyListedAt is the meter's ListedAt before this cycle.
	previouslyListedAt time.Duration
}

// account divides each GPU's energy and time among its processes, and updates the totals.
func (l *Ledger) account(in *Input) {
	gpus := make(map[string]*gpu, len(in.Devices))
	for i := range in.Devices {
		dev := &in.Devices[i]
		if wasRead(dev) {
			gpus[dev.UUID] = &gpu{Device: dev, mig: partitioned(dev), hasSamples: in.hasSamples(dev)}
		}
	}
	claims := l.claims(gpus, in.Now)
	for i := range claims {
		c := &claims[i]
		if c.gpu != nil {
			c.gpu.claims = append(c.gpu.claims, c)
		}
	}
	for i := range in.Devices {
		g := gpus[in.Devices[i].UUID]
		if g == nil {
			continue
		}
		meter := l.Meters[g.UUID]
		g.assignWork()
		l.countEnergy(&meter, g)
		g.countTime(&meter, in)
		l.Meters[g.UUID] = meter
	}
	l.record(claims, gpus, in.Now)
}

func wasRead(dev *backend.Device) bool { return dev.Up() && !dev.Asleep }

// claims returns a claim for each device of each process that may still be owed energy or time.
// It releases the backlogs of the processes whose wait is over.
func (l *Ledger) claims(gpus map[string]*gpu, now time.Duration) []claim {
	claims := make([]claim, 0, len(l.Processes))
	for i := range l.Processes {
		p := &l.Processes[i]
		g := gpus[p.GPU]
		ranSinceLastCount := g != nil && (p.InInterval || p.InLastList)
		if !p.Live() && !p.Waiting() && !ranSinceLastCount {
			continue
		}
		c := claim{Process: p, gpu: g, newlyListed: p.Live() && !p.InLastList}
		if p.waitIsOver(now) {
			c.released = p.Backlog
			p.Backlog = Backlog{}
		}
		for _, instance := range p.devices(g) {
			c.instance = instance
			claims = append(claims, c)
			// The backlog's time counts on each device, but its energy only on the first.
			c.released.Energy = 0
			c.released.Apportioned = 0
		}
	}
	return claims
}

// devices returns the MIG instances that the process is on, or one entry for the whole GPU.
func (p *Process) devices(g *gpu) []Instance {
	switch {
	case len(p.Instances) > 0:
		return p.Instances
	case g != nil && g.mig && p.Unsampled:
		return []Instance{{}} // an unknown instance of a partitioned GPU
	default:
		return []Instance{{Ratio: 1}}
	}
}

// present returns the matching claims that were listed at the meter's baseline or since.
func (g *gpu) present(matches func(*claim) bool) []*claim {
	claims := make([]*claim, 0, len(g.claims))
	for _, c := range g.claims {
		if c.InInterval && matches(c) {
			claims = append(claims, c)
		}
	}
	return claims
}

func (c *claim) device() model.DeviceID {
	return model.DeviceID{GPU: c.GPU, Instance: c.instance.ID}
}

// listComplete reports whether the GPU's process list was read. If not, the claim's workload may
// have more processes than we know of.
func (c *claim) listComplete() bool { return c.gpu != nil && c.gpu.ProcessStatus == backend.OK }

// memory returns the bytes that the process holds on this device.
func (c *claim) memory() backend.Reading {
	if !c.listComplete() {
		return backend.Reading{}
	}
	return c.Now.Memory.Times(c.perDevice(1))
}

// perDevice divides a process's memory evenly among its MIG instances: the driver gives only the sum.
func (c *claim) perDevice(bytes float64) float64 {
	return bytes / float64(max(len(c.Instances), 1))
}

func (c *claim) releasesBacklog() bool { return c.released.Since != 0 }

// energyDue returns the energy of this cycle and of a released backlog, and the part of it that
// was not measured.
func (c *claim) energyDue() (energy, apportioned uint64) {
	energy = c.energy + c.released.Energy
	apportioned = c.released.Apportioned
	if !c.measured {
		apportioned += c.energy
	}
	return energy, apportioned
}

// addToBacklog defers the claim's energy and time until the process has its name.
func (c *claim) addToBacklog() {
	energy, apportioned := c.energyDue()
	c.Backlog.Interval = c.Backlog.Join(c.span)
	c.Backlog.Energy += energy
	c.Backlog.Apportioned += apportioned
}
