package ledger

import (
	"math"
	"slices"

	"gpu-textfile-collector/backend"
)

// mpsServer is the name of nvidia-cuda-mps-server, as the kernel cuts it.
const mpsServer = "nvidia-cuda-mps"

func (p *Process) maybeMPSServer() bool { return !p.MPSClient && (p.Name == mpsServer || !p.Visible) }

// findWork notes how hard each claim worked, as far as the driver can tell.
func (g *gpu) findWork() {
	if g.mig {
		for _, pool := range g.byInstance() {
			setPoolWork(pool, instanceWork(readInstance(g.Device, pool[0].on.ID)))
		}
		return
	}
	unlisted := g.sampleWork()
	clients := g.present(func(c *claim) bool { return c.MPSClient })
	if len(clients) == 0 {
		return
	}

	// The samples of MPS clients carry the server's PID. Of several that could be it, none is trusted.
	servers := g.present(func(c *claim) bool { return c.Name == mpsServer && !c.MPSClient })
	named := len(servers) > 0
	if !named {
		servers = g.present((*claim).maybeMPSServer)
	}
	work := backend.Value(0)
	if len(servers) == 0 {
		work.Value = unlisted
	}
	for _, c := range clients {
		work.Value += c.work.Value
	}
	for _, c := range servers {
		if named || len(servers) == 1 {
			work.Value += c.work.Value
		} else if c.work.Value > 0 {
			work.Status = backend.Failed
		}
		c.server, c.work, c.utilization = true, backend.Reading{}, backend.Reading{}
	}
	if !g.sampled || !work.OK() {
		work = backend.Reading{}
	}
	setPoolWork(clients, work)
}

// sampleWork gives each process its samples, and returns the work of the PIDs that were never
// listed. The samples of a PID that two processes had in turn go to neither.
func (g *gpu) sampleWork() (unlisted float64) {
	if !g.sampled {
		return 0
	}
	byPID := make(map[int]*claim, len(g.claims))
	for _, c := range g.claims {
		if !c.InInterval {
			continue
		}
		c.work, c.utilization = backend.Value(0), backend.Value(0)
		if other := byPID[c.PID]; other != nil {
			c.work, c.utilization, other.work, other.utilization = backend.Reading{}, backend.Reading{}, backend.Reading{}, backend.Reading{}
		}
		byPID[c.PID] = c
	}
	for _, s := range g.Samples {
		work := max(s.SM, s.Encoder, s.Decoder)
		g.totalWork += work
		if c := byPID[s.PID]; c == nil {
			unlisted, g.strangers = unlisted+work, true
		} else if c.work.OK() {
			c.work.Value, c.utilization.Value = work, work
		}
	}
	return unlisted
}

// instanceWork is in whole percent, like a sample, so that the noise of an idle instance is no work.
func instanceWork(instance *backend.Instance) backend.Reading {
	if instance != nil {
		for _, field := range []backend.Field{backend.SMActivity, backend.GraphicsActivity} {
			if r := instance.Readings[field]; r.OK() {
				return backend.Value(math.Round(100 * r.Value))
			}
		}
	}
	return backend.Reading{}
}

// setPoolWork notes the work of processes that the driver cannot tell apart. It is known to
// be a workload's own only if there is none, or no other workload.
func setPoolWork(pool []*claim, work backend.Reading) {
	key := pool[0].workloadKey()
	mixed := slices.ContainsFunc(pool, func(c *claim) bool { return c.workloadKey() != key })
	for _, c := range pool {
		c.work, c.utilization = work, work.Times(1/float64(len(pool)))
		if mixed && work.Value > 0 {
			c.utilization = backend.Reading{}
		}
	}
}

// byInstance returns the present claims of each MIG instance that has any.
func (g *gpu) byInstance() (pools [][]*claim) {
	for _, c := range g.claims {
		if !c.InInterval {
			continue
		}
		at := slices.IndexFunc(pools, func(pool []*claim) bool { return pool[0].on.ID == c.on.ID })
		if at < 0 {
			at, pools = len(pools), append(pools, nil)
		}
		pools[at] = append(pools[at], c)
	}
	return pools
}
