package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A claim is what one process did on one device in this cycle, before it is booked.
type claim struct {
	*Process
	on  Instance
	gpu *gpu // nil if the GPU was not read

	// work is in percent. Under MIG it is that of the whole instance, and under MPS that of all
	// clients. utilization is the part that is known to be this process's.
	work, utilization backend.Reading
	server            bool // of MPS

	share              float64 // millijoules, before the limits
	energy             uint64
	credited, measured bool
	span               model.Interval
	// fresh is set if none of its time was counted before.
	fresh bool

	// late is the backlog of a process whose wait is over.
	late Backlog
}

// A gpu is one that was read in this cycle, with the claims on it.
type gpu struct {
	*backend.Device
	claims       []*claim
	mig, sampled bool
	// totalWork is the sum over all samples, and strangers is set if one is of no known process.
	totalWork float64
	strangers bool
	// length is the time over which its counter rose, and countedTo the meter's earlier ListedAt.
	length, countedTo time.Duration
}

// account divides each GPU's energy and time, and brings the totals up to date.
func (l *Ledger) account(in *Input) {
	gpus := make(map[string]*gpu, len(in.Devices))
	for i := range in.Devices {
		if dev := &in.Devices[i]; dev.Up() && !dev.Asleep {
			gpus[dev.UUID] = &gpu{Device: dev, mig: partitioned(dev), sampled: in.sampled(dev)}
		}
	}
	claims := l.claims(gpus, in.Now)
	for i := range claims {
		if c := &claims[i]; c.gpu != nil {
			c.gpu.claims = append(c.gpu.claims, c)
		}
	}
	for i := range in.Devices {
		if g := gpus[in.Devices[i].UUID]; g != nil {
			m := l.Meters[g.UUID]
			g.findWork()
			l.settle(&m, g)
			g.countTime(&m, in)
			l.Meters[g.UUID] = m
		}
	}
	l.book(claims, gpus, in.Now)
}

// claims returns one for each device of each process that may still be owed something, and
// ends the waits that are over.
func (l *Ledger) claims(gpus map[string]*gpu, now time.Duration) []claim {
	claims := make([]claim, 0, len(l.Processes))
	for i := range l.Processes {
		p := &l.Processes[i]
		c := claim{Process: p, gpu: gpus[p.GPU], fresh: p.Live() && !p.InLastList}
		if !p.Live() && !p.Waiting() && (c.gpu == nil || (!p.InInterval && !p.InLastList)) {
			continue
		}
		if p.Waiting() && (!p.lacksName() || !p.Live() || now-p.Backlog.Since >= NameGrace) {
			c.late, p.Backlog = p.Backlog, Backlog{}
		}
		for _, c.on = range p.devices(c.gpu) {
			claims = append(claims, c)
			c.late.Energy, c.late.Apportioned = 0, 0
		}
	}
	return claims
}

func (p *Process) devices(g *gpu) []Instance {
	switch {
	case len(p.Instances) > 0:
		return p.Instances
	case g != nil && g.mig && p.Unsampled:
		return []Instance{{}} // somewhere on a partitioned GPU
	default:
		return []Instance{{Ratio: 1}}
	}
}

// present returns the claims that were listed at the meter's baseline or since, and that keep accepts.
func (g *gpu) present(keep func(*claim) bool) []*claim {
	claims := make([]*claim, 0, len(g.claims))
	for _, c := range g.claims {
		if c.InInterval && keep(c) {
			claims = append(claims, c)
		}
	}
	return claims
}

// complete reports whether all processes of its GPU are known. If not, its workload may have more.
func (c *claim) complete() bool { return c.gpu != nil && c.gpu.ProcessStatus == backend.OK }

// memory is its part of the workload's memory.
func (c *claim) memory() backend.Reading {
	if !c.complete() {
		return backend.Reading{}
	}
	return c.Now.Memory.Times(c.part(1))
}
