package health

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// The rules on a GPU's NVLinks and its PCIe link.

const (
	// The values of backend.FabricState.
	fabricNotStarted = 1
	fabricStarting   = 2
	fabricFailure    = 4

	// linksSettle allows for a VM that resets its GPU some time after it was given it.
	linksSettle = 5 * time.Minute

	// slowReadings is how many readings under load must show a lesser PCIe link. One may catch
	// a link that is still coming up from idle.
	slowReadings = 3
	// fastestIdleState is the best P-state in which a GPU may lower its link to save power.
	fastestIdleState = 3

	adviseSlot = "reseat the card, and check its riser and slot"
)

// follow brings a GPU's trend up to date.
func (j *judge) follow(g *gpu) {
	g.followECC()
	g.followHeat(j.Uptime)
	j.followLinks(g)
	if c := j.Memory.card(g.UUID); c != nil {
		g.followPCIe(c)
	}
}

func fabricFailed(_ *judge, g *gpu) finding {
	if g.is(backend.FabricState, fabricFailure) {
		return found(Inspect, "it failed to join the NVLink fabric", "read `journalctl -u nvidia-fabricmanager`; then restart that service, or reboot")
	}
	return g.otherwise(backend.FabricState)
}

// links returns a bit for each NVLink whose state is as given.
func (g *gpu) links(up float64) (bits uint64) {
	for i, link := range g.dev.Links {
		if link.Up == backend.Value(up) {
			bits |= 1 << i
		}
	}
	return bits
}

// followLinks starts afresh where links go down by design: under MIG, and for a while after a
// peer is partitioned or given away.
func (j *judge) followLinks(g *gpu) {
	withdrawn := j.givenAway
	for i := range j.Devices {
		if j.Devices[i].MIG() {
			withdrawn++
		}
	}
	if withdrawn > g.trend.Withdrawn && !g.unfollowed {
		g.trend.SettledAt = j.Uptime + linksSettle
	}
	if g.dev.MIG() || j.Uptime < g.trend.SettledAt {
		g.trend.Links = 0
	}
	g.trend.Links |= g.links(1)
	// A peer that is down does not say whether it is partitioned.
	if withdrawn > g.trend.Withdrawn || !j.Snapshot.Degraded() {
		g.trend.Withdrawn = withdrawn
	}
}

func nvlinkDown(_ *judge, g *gpu) finding {
	retraining := g.is(backend.FabricState, fabricNotStarted) || g.is(backend.FabricState, fabricStarting) // as after a reset
	lost := g.trend.Links & g.links(0)
	if lost == 0 || retraining {
		allRead := g.trend.Links&^g.links(1) == 0
		return finding{unknown: g.unfollowed || !allRead && (g.dev.LinkStatus != backend.NotRead || !g.answers())}
	}
	var numbers []string
	for i := range g.dev.Links {
		if lost>>i&1 == 1 {
			numbers = append(numbers, strconv.Itoa(i))
		}
	}
	return found(Reset, "NVLinks that were up in this boot are down: "+strings.Join(numbers, ", "),
		g.adviseReset()+"; have the board checked if they stay down").fromHistory()
}

func forgetLinks(_ *judge, g *gpu) { g.trend.Links = g.links(1) }

func pcieErrors(j *judge, g *gpu) finding {
	if g.slot.Errors == 0 || g.slot.Errors == j.Memory.mark(errorsMark(g)) {
		return finding{unknown: j.Failures.Of(observed.FromBus)}
	}
	return found(Inspect, fmt.Sprintf("uncorrectable PCIe errors since boot: %d", g.slot.Errors), "look for AER lines in `dmesg`; "+adviseSlot).fromHistory()
}

func errorsMark(g *gpu) string { return "pcie_errors/" + g.Address }

func forgetPCIeErrors(j *judge, g *gpu) { j.Memory.setMark(errorsMark(g), g.slot.Errors) }

// followPCIe compares with the card's best, not with its maximum: many healthy cards sit in a
// slot, or behind a hypervisor, that gives them less.
func (g *gpu) followPCIe(c *Card) {
	generation, width := g.dev.Readings[backend.PCIeGeneration], g.dev.Readings[backend.PCIeWidth]
	if !generation.OK() || !width.OK() {
		return
	}
	now := Link{int(generation.Value), int(width.Value)}
	c.Best = Link{max(c.Best.Generation, now.Generation), max(c.Best.Width, now.Width)}
	if now == c.Best {
		g.trend.Slow, g.trend.SlowLink = 0, Link{}
	} else if g.loaded() {
		g.trend.Slow, g.trend.SlowLink = min(g.trend.Slow+1, slowReadings), now
	}
}

// loaded reports whether the GPU works too hard to lower its link on purpose.
func (g *gpu) loaded() bool {
	r := &g.dev.Readings
	if state := r[backend.PerformanceState]; state.OK() && state.Value >= fastestIdleState {
		return false
	}
	if r[backend.GPUUtilization].OK() {
		return r[backend.GPUUtilization].Value > 50
	}
	// Under MIG only the power tells.
	return r[backend.Power].OK() && r[backend.PowerLimit].OK() && r[backend.Power].Value > r[backend.PowerLimit].Value/2
}

func pcieDegraded(j *judge, g *gpu) finding {
	if g.trend.Slow < slowReadings {
		return finding{unknown: g.unfollowed}
	}
	now, best := g.trend.SlowLink, j.Memory.cardOf(g.Subject).Best
	return found(Inspect, fmt.Sprintf("under load its PCIe link is gen %d x%d, and it has been gen %d x%d in this slot",
		now.Generation, now.Width, best.Generation, best.Width), adviseSlot).fromHistory()
}

func forgetBestLink(j *judge, g *gpu) {
	if c := j.Memory.card(g.UUID); c != nil {
		c.Best = g.trend.SlowLink
	}
	g.trend.Slow, g.trend.SlowLink = 0, Link{}
}
