package health

import (
	"fmt"
	"math"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

const (
	// slowReadings is how many readings under load must show a slower link. One may catch a link
	// that is still coming up from idle.
	slowReadings = 3
	// fastestIdleState is the best P-state in which a GPU may slow its link down to save power.
	fastestIdleState = 3
	// replayMinutes is in how many minutes of an hour the replays must be above the limit.
	replayMinutes = 2

	adviseSlot = "reseat the card, and check its riser and slot"
)

func pcieRules() []rule {
	return []rule{
		{
			name: "pcie_errors", severity: Warning, sources: observed.Sources{observed.FromBus}, alsoReads: []backend.Field{backend.PCIeReplays},
			gpu: findPCIeErrors, accept: acceptPCIeErrors, symptom: true,
		},
		{
			name: "pcie_degraded", severity: Warning, fields: []backend.Field{backend.PCIeGeneration, backend.PCIeWidth},
			alsoReads: []backend.Field{backend.PerformanceState, backend.GPUUtilization, backend.Power, backend.PowerLimit},
			gpu:       findPCIeDegraded, accept: acceptSlowLink, endsOnRepair: true,
		},
	}
}

func pcieErrorsKey(s Subject) string { return "pcie_errors/" + s.Address }

func findPCIeErrors(j *judge, g *gpu) finding {
	replays := j.Counters[pcieErrorsKey(g.Subject)]
	if count := g.reading(backend.PCIeReplays); count.OK() && g.Address != "" {
		replays = j.follow(pcieErrorsKey(g.Subject), count.Value)
	}
	if g.slot.ErrorsUnreadable {
		j.noteUnseen("pcie_errors on " + g.Name() + ": the kernel's AER counts cannot be read")
		return finding{unknown: true}
	}

	errors := g.slot.Errors + g.slot.BridgeErrors
	if errors > 0 && errors != j.Memory.mark(pcieErrorsKey(g.Subject)) {
		detail := fmt.Sprint("uncorrectable PCIe errors since boot: ", g.slot.Errors)
		if g.slot.BridgeErrors > 0 {
			detail += fmt.Sprintf(" on the GPU, %d on the bridges above it", g.slot.BridgeErrors)
		}
		return found(Inspect, "uncorrectable PCIe errors", "look for AER lines in `dmesg`; "+adviseSlot).withDetail(detail).fromHistory()
	}
	limit := replayLimit(j.cardOf(g.Subject).Best)
	if limit > 0 && replays.minutesAbove(limit) >= replayMinutes {
		return found(Inspect, "its PCIe link has to repeat many packets", adviseSlot).
			withDetail(fmt.Sprintf("%.0f PCIe replays in the last hour, at times more than the limit of %.0f a minute", replays.total(), limit)).fromHistory()
	}
	return finding{unknown: j.isFirstCycle() && g.above(backend.PCIeReplays, 0)}
}

// replayLimit returns DCGM's limit for a minute: the bits that a link may get wrong at the
// specification's error rate of 1e-12.
func replayLimit(link Link) float64 {
	return math.Ceil(0.06 * link.gigatransfers() * float64(link.Width))
}

// gigatransfers returns the speed of one lane, in GT/s.
func (l Link) gigatransfers() float64 {
	if l.Generation < 3 {
		return 2.5 * float64(l.Generation)
	}
	return math.Exp2(float64(l.Generation))
}

func acceptPCIeErrors(j *judge, s Subject) {
	slot := j.gpuOf(s).slot
	j.Memory.setMark(pcieErrorsKey(s), slot.Errors+slot.BridgeErrors)
	delete(j.Counters, pcieErrorsKey(s))
}

func findPCIeDegraded(j *judge, g *gpu) finding {
	generation := g.reading(backend.PCIeGeneration)
	width := g.reading(backend.PCIeWidth)
	if !generation.OK() || !width.OK() {
		return finding{}
	}
	now := Link{Generation: int(generation.Value), Width: int(width.Value)}
	j.cardOf(g.Subject).rememberLink(now)
	if len(j.linkShortfalls(g, now)) == 0 {
		g.trend.Slow = 0
		g.trend.SlowLink = Link{}
		return finding{}
	}
	if g.isLoaded() {
		g.trend.Slow = min(g.trend.Slow+1, slowReadings)
		g.trend.SlowLink = now
	}
	if g.trend.Slow < slowReadings {
		return finding{unknown: true}
	}
	slow := g.trend.SlowLink
	shortfalls := j.linkShortfalls(g, slow)
	if len(shortfalls) == 0 {
		return finding{}
	}
	detail := fmt.Sprintf("under load its PCIe link is gen %d x%d, with %s", slow.Generation, slow.Width, strings.Join(shortfalls, " and "))
	return found(Inspect, "its PCIe link is slower than it should be", adviseSlot).withDetail(detail).fromHistory()
}

func (c *Card) rememberLink(link Link) {
	best := Link{Generation: max(c.Best.Generation, link.Generation), Width: max(c.Best.Width, link.Width)}
	if best != c.Best {
		c.Best = best
		c.BestAccepted = false
	}
}

// linkShortfalls says what a GPU's PCIe link lacks. The card's maximum is no measure of that: many
// healthy cards sit in a slot, or behind a hypervisor, that gives them less.
func (j *judge) linkShortfalls(g *gpu, link Link) (words []string) {
	card := j.cardOf(g.Subject)
	lanes := expectation{best: float64(card.Best.Width)}
	speed := expectation{best: card.Best.gigatransfers()}
	// Only on a switched board are all slots alike.
	if j.isSwitched(g) && len(g.dev.Links) > 0 && !card.BestAccepted {
		for _, peer := range j.peersOf(g) {
			best := j.cardOf(peer.Subject).Best
			lanes.peers = max(lanes.peers, float64(best.Width))
			speed.peers = max(speed.peers, best.gigatransfers())
		}
	}
	if s, short := lanes.compare(float64(link.Width), "lanes"); short {
		words = append(words, s.words)
	}
	if s, short := speed.compare(link.gigatransfers(), "GT/s"); short {
		words = append(words, s.words)
	}
	return words
}

// isLoaded reports whether the GPU works too hard to slow its link down on purpose.
func (g *gpu) isLoaded() bool {
	if g.above(backend.PerformanceState, fastestIdleState-1) {
		return false
	}
	if g.reading(backend.GPUUtilization).OK() {
		return g.above(backend.GPUUtilization, 50)
	}
	// Under MIG only the power tells.
	limit := g.reading(backend.PowerLimit)
	return limit.OK() && g.above(backend.Power, limit.Value/2)
}

func acceptSlowLink(j *judge, s Subject) {
	g := j.gpuOf(s)
	card := j.cardOf(s)
	card.Best = g.trend.SlowLink
	card.BestAccepted = true
	g.trend.Slow = 0
	g.trend.SlowLink = Link{}
}
