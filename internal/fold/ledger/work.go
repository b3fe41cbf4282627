package ledger

import (
	"math"
	"slices"

	"gpu-textfile-collector/backend"
)

// mpsServer is the name of nvidia-cuda-mps-server, truncated as the kernel does.
const mpsServer = "nvidia-cuda-mps"

func (p *Process) maybeMPSServer() bool { return !p.MPSClient && (p.Name == mpsServer || !p.Visible) }

// assignWork sets each claim's work and utilization, as far as the driver can tell them.
func (g *gpu) assignWork() {
	if g.mig {
		for _, group := range g.claimsByInstance() {
			instance := findInstance(g.Device, group[0].instance.ID)
			setGroupWork(group, instanceWork(instance))
		}
		return
	}
	unlistedWork := g.assignSamples()
	g.assignMPSWork(unlistedWork)
}

// assignSamples gives each process its samples, and returns the work of the PIDs that were never
// listed. If two processes had the same PID in this interval, its samples go to neither.
func (g *gpu) assignSamples() (unlistedWork float64) {
	if !g.hasSamples {
		return 0
	}
	byPID := make(map[int]*claim, len(g.claims))
	for _, c := range g.claims {
		if !c.InInterval {
			continue
		}
		c.setWork(backend.Value(0))
		if other := byPID[c.PID]; other != nil {
			c.setWork(backend.Reading{})
			other.setWork(backend.Reading{})
		}
		byPID[c.PID] = c
	}
	for _, sample := range g.Samples {
		work := max(sample.SM, sample.Encoder, sample.Decoder)
		g.totalWork += work
		c := byPID[sample.PID]
		if c == nil {
			unlistedWork += work
			g.hasUnknownPIDs = true
		} else if c.work.OK() {
			c.setWork(backend.Value(work))
		}
	}
	return unlistedWork
}

func (c *claim) setWork(work backend.Reading) {
	c.work = work
	c.utilization = work
}

// assignMPSWork moves the work of the MPS server to its clients, since the driver reports their
// samples under the server's PID.
func (g *gpu) assignMPSWork(unlistedWork float64) {
	clients := g.present(func(c *claim) bool { return c.MPSClient })
	if len(clients) == 0 {
		return
	}
	servers := g.present(func(c *claim) bool { return c.Name == mpsServer && !c.MPSClient })
	ambiguous := false
	if len(servers) == 0 {
		// The server may be a process that /proc does not show. Of several, we cannot tell which.
		servers = g.present((*claim).maybeMPSServer)
		ambiguous = len(servers) > 1
	}

	var total float64
	known := g.hasSamples
	if len(servers) == 0 {
		total = unlistedWork
	}
	for _, client := range clients {
		total += client.work.Value
	}
	for _, server := range servers {
		total += server.work.Value
		if ambiguous && server.work.Value > 0 {
			known = false
		}
		server.isMPSServer = true
		server.setWork(backend.Reading{})
	}
	if known {
		setGroupWork(clients, backend.Value(total))
	} else {
		setGroupWork(clients, backend.Reading{})
	}
}

// instanceWork returns a MIG instance's activity. It is rounded to whole percent, like a sample,
// so that the noise of an idle instance does not count as work.
func instanceWork(instance *backend.Instance) backend.Reading {
	if instance == nil {
		return backend.Reading{}
	}
	for _, field := range []backend.Field{backend.SMActivity, backend.GraphicsActivity} {
		if activity := instance.Readings[field]; activity.OK() {
			return backend.Value(math.Round(100 * activity.Value))
		}
	}
	return backend.Reading{}
}

// setGroupWork sets the work of processes that the driver cannot tell apart. Their utilization
// is known only if they all belong to one workload, or were all idle.
func setGroupWork(group []*claim, work backend.Reading) {
	key := group[0].workloadKey()
	severalWorkloads := slices.ContainsFunc(group, func(c *claim) bool { return c.workloadKey() != key })
	for _, c := range group {
		c.work = work
		c.utilization = work.Times(1 / float64(len(group)))
		if severalWorkloads && work.Value > 0 {
			c.utilization = backend.Reading{}
		}
	}
}

// claimsByInstance groups the claims of this interval by their MIG instance.
func (g *gpu) claimsByInstance() (groups [][]*claim) {
	for _, c := range g.claims {
		if !c.InInterval {
			continue
		}
		i := slices.IndexFunc(groups, func(group []*claim) bool { return group[0].instance.ID == c.instance.ID })
		if i < 0 {
			groups = append(groups, []*claim{c})
		} else {
			groups[i] = append(groups[i], c)
		}
	}
	return groups
}
