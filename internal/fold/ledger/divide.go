package ledger

import (
	"math"
	"slices"

	"gpu-textfile-collector/backend"
)

// divide gives each claim its part of the counter's rise, and returns the rest.
func (g *gpu) divide(rise uint64, mayLackProcesses, excludeShared bool) (unattributed uint64) {
	if g.ProcessStatus != backend.OK {
		return rise
	}
	present := g.present(func(c *claim) bool { return !c.isMPSServer })
	allKnown := !mayLackProcesses && !g.hasUnknownPIDs
	alone := allKnown && len(present) == 1 && present[0].listedThroughout()
	measured := alone && g.canMeasure(present[0])
	if measured || !excludeShared {
		g.assignShares(present, alone, float64(rise))
		for _, c := range present {
			c.undivided = !c.hasShare
		}
	}

	unattributed = rise
	for _, c := range present {
		c.energy = min(uint64(math.Round(g.cappedShare(c))), unattributed)
		c.measured = measured
		unattributed -= c.energy
	}
	return unattributed
}

// listedThroughout reports whether the process was there at both ends of the counter's interval.
func (c *claim) listedThroughout() bool { return c.AtBaseline && c.Now.Listed }

// canMeasure reports whether the rise is certain to be that of the only process on the GPU.
func (g *gpu) canMeasure(only *claim) bool {
	hasMPSServer := slices.ContainsFunc(g.claims, func(c *claim) bool { return c.isMPSServer })
	return g.interval <= LongInterval && !only.Unsampled && !hasMPSServer
}

// assignShares picks the best weights that the driver's readings allow. Without any, it assigns nothing.
func (g *gpu) assignShares(present []*claim, alone bool, energy float64) {
	allMPSClients := !slices.ContainsFunc(present, func(c *claim) bool { return !c.MPSClient })
	switch {
	case alone && !g.hasWorkOutsideMPS(present[0]):
		present[0].setShare(energy)
	case g.interval > LongInterval:
		// The samples cover too little of the interval.
	case g.mig:
		g.divideBySlices(energy)
	case g.totalWork > 0:
		g.divideByWork(present, energy)
	case g.hasSamples || allMPSClients:
		divideByMemory(present, energy)
	}
}

// hasWorkOutsideMPS reports whether the claim is an MPS client, and the samples show other work too.
func (g *gpu) hasWorkOutsideMPS(c *claim) bool {
	return !g.mig && c.MPSClient && g.totalWork > c.work.Value
}

func (c *claim) setShare(millijoules float64) {
	c.share = millijoules
	c.hasShare = true
}

// divideByWork weighs by the samples. The share of samples that belong to no claim goes to nobody.
func (g *gpu) divideByWork(present []*claim, energy float64) {
	var clients []*claim
	for _, c := range present {
		if c.MPSClient {
			clients = append(clients, c)
		} else if c.work.OK() {
			c.setShare(energy * c.work.Value / g.totalWork)
		}
	}
	// Each MPS client carries the work of all of them.
	if len(clients) > 0 && clients[0].work.OK() {
		divideByMemory(clients, energy*clients[0].work.Value/g.totalWork)
	}
}

// divideBySlices weighs the MIG instances that have a process by their size. If the activity of
// all of them is known and any was active, it weighs by size times activity.
func (g *gpu) divideBySlices(energy float64) {
	groups := g.claimsByInstance()
	if len(groups) == 1 {
		divideByMemory(groups[0], energy)
		return
	}
	var totalSize, totalWork float64
	allProfiled := true
	for _, group := range groups {
		c := group[0]
		if c.instance.Ratio == 0 {
			return // one unknown size would inflate all the other shares
		}
		totalSize += c.instance.Ratio
		totalWork += c.instance.Ratio * c.work.Value
		allProfiled = allProfiled && c.work.OK()
	}
	for _, group := range groups {
		c := group[0]
		if allProfiled && totalWork > 0 {
			divideByMemory(group, energy*c.instance.Ratio*c.work.Value/totalWork)
		} else {
			divideByMemory(group, energy*c.instance.Ratio/totalSize)
		}
	}
}

// divideByMemory weighs by the memory held. It assigns nothing unless that is known for every claim.
func divideByMemory(claims []*claim, energy float64) {
	if len(claims) == 1 {
		claims[0].setShare(energy)
		return
	}
	var total float64
	for _, c := range claims {
		if c.LastMemory == unknownMemory {
			return
		}
		total += c.perDevice(float64(c.LastMemory))
	}
	if total == 0 {
		return
	}
	for _, c := range claims {
		c.setShare(energy * c.perDevice(float64(c.LastMemory)) / total)
	}
}

// cappedShare limits the share of a process that started or ended in the interval to what it can
// have drawn at the GPU's power limit.
func (g *gpu) cappedShare(c *claim) (millijoules float64) {
	milliwatts := float64(backend.MaxWatts * 1000)
	if limit := g.Readings[backend.PowerLimit]; limit.OK() {
		milliwatts = limit.Value
	}
	share := c.share
	age := max(g.ReadAt-c.startedAt(), 0)
	startedInInterval := !c.AtBaseline && c.Visible && age < g.interval
	if startedInInterval {
		share = min(share, milliwatts*age.Seconds())
	}
	switch {
	case c.Now.Listed:
		return share
	case c.Unsampled && !c.work.OK():
		return share / 2 // it ended in the middle, on average
	default:
		return min(share, milliwatts*g.interval.Seconds()*c.work.Value/100)
	}
}
