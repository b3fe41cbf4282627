package ledger

import (
	"math"
	"slices"

	"gpu-textfile-collector/backend"
)

// divide gives each claim its part of the counter's rise, and returns the rest.
func (g *gpu) divide(rise uint64, gaps, excludeShared bool) (unattributed uint64) {
	if g.ProcessStatus != backend.OK {
		return rise
	}
	present := g.present(func(c *claim) bool { return !c.server })
	alone := len(present) == 1 && present[0].AtBaseline && present[0].Now.Listed && !gaps && !g.strangers
	measured := alone && g.length <= LongInterval && !present[0].Unsampled && !slices.ContainsFunc(g.claims, isServer)
	switch energy := float64(rise); {
	case excludeShared && !measured:
	case alone && (g.mig || !present[0].MPSClient || g.totalWork <= present[0].work.Value):
		present[0].take(energy)
	case g.length > LongInterval:
	case g.mig:
		g.bySlices(energy)
	case g.totalWork > 0:
		g.byWork(present, energy)
	case g.sampled || !slices.ContainsFunc(present, func(c *claim) bool { return !c.MPSClient }):
		byMemory(present, energy)
	}

	for _, c := range present {
		c.energy, c.measured = min(uint64(math.Round(g.limit(c))), rise), measured
		rise -= c.energy
	}
	return rise
}

func isServer(c *claim) bool { return c.server }

func (c *claim) take(millijoules float64) { c.share, c.credited = millijoules, true }

// byWork weighs by the samples. Those that belong to no claim count in the total, and go to nobody.
func (g *gpu) byWork(present []*claim, energy float64) {
	var clients []*claim
	for _, c := range present {
		if c.MPSClient {
			clients = append(clients, c)
		} else if c.work.OK() {
			c.take(energy * c.work.Value / g.totalWork)
		}
	}
	if len(clients) > 0 && clients[0].work.OK() {
		byMemory(clients, energy*clients[0].work.Value/g.totalWork)
	}
}

// bySlices weighs the MIG instances that have a process by their size, times their activity
// if that is known of all, and any was active.
func (g *gpu) bySlices(energy float64) {
	pools := g.byInstance()
	if len(pools) == 1 {
		byMemory(pools[0], energy)
		return
	}
	var size, work float64
	profiled := true
	for _, pool := range pools {
		c := pool[0]
		if c.on.Ratio == 0 {
			return // one unknown figure would inflate all the others
		}
		size, work, profiled = size+c.on.Ratio, work+c.on.Ratio*c.work.Value, profiled && c.work.OK()
	}
	for _, pool := range pools {
		if c := pool[0]; profiled && work > 0 {
			byMemory(pool, energy*c.on.Ratio*c.work.Value/work)
		} else {
			byMemory(pool, energy*c.on.Ratio/size)
		}
	}
}

// byMemory weighs by the memory held, if that is known of all.
func byMemory(claims []*claim, energy float64) {
	if len(claims) == 1 {
		claims[0].take(energy)
		return
	}
	var total float64
	for _, c := range claims {
		if c.LastMemory < 0 {
			return
		}
		total += c.part(float64(c.LastMemory))
	}
	for _, c := range claims {
		if total > 0 {
			c.take(energy * c.part(float64(c.LastMemory)) / total)
		}
	}
}

// part is this device's part of a process's memory, which the driver gives for all its instances.
func (c *claim) part(bytes float64) float64 { return bytes / float64(max(len(c.Instances), 1)) }

// limit cuts the share of a process that began or ended in the interval to what it can have drawn.
func (g *gpu) limit(c *claim) (millijoules float64) {
	milliwatts := float64(backend.MaxWatts * 1000)
	if limit := g.Readings[backend.PowerLimit]; limit.OK() {
		milliwatts = limit.Value
	}
	share := c.share
	if age := max(g.ReadAt-c.started(), 0); !c.AtBaseline && c.Visible && age < g.length {
		share = min(share, milliwatts*age.Seconds())
	}
	switch {
	case c.Now.Listed:
		return share
	case c.Unsampled && !c.work.OK():
		return share / 2 // as with its time
	default:
		return min(share, milliwatts*g.length.Seconds()*c.work.Value/100)
	}
}
