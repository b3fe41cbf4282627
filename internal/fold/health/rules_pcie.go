package health

import (
	"fmt"
	"math"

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
			gpu:       findPCIeDegraded, accept: acceptSlowLink,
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
	gigatransfers := math.Exp2(float64(link.Generation)) // 8 GT/s in generation 3
	if link.Generation < 3 {
		gigatransfers = 2.5 * float64(link.Generation)
	}
	return math.Ceil(0.06 * gigatransfers * float64(link.Width))
}

func acceptPCIeErrors(j *judge, s Subject) {
	slot := j.gpuOf(s).slot
	j.Memory.setMark(pcieErrorsKey(s), slot.Errors+slot.BridgeErrors)
	delete(j.Counters, pcieErrorsKey(s))
}

// findPCIeDegraded compares with the slot's best, not with the card's maximum: many healthy cards
// sit in a slot, or behind a hypervisor, that gives them less.
func findPCIeDegraded(j *judge, g *gpu) finding {
	card := j.cardOf(g.Subject)
	generation := g.reading(backend.PCIeGeneration)
	width := g.reading(backend.PCIeWidth)
	if !generation.OK() || !width.OK() {
		return finding{}
	}
	now := Link{Generation: int(generation.Value), Width: int(width.Value)}
	card.Best = Link{Generation: max(card.Best.Generation, now.Generation), Width: max(card.Best.Width, now.Width)}
	if now == card.Best {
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
	detail := fmt.Sprintf("under load its PCIe link is gen %d x%d, and this slot has run gen %d x%d", slow.Generation, slow.Width, card.Best.Generation, card.Best.Width)
	return found(Inspect, "its PCIe link is slower than its slot has been", adviseSlot).withDetail(detail).fromHistory()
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
	j.cardOf(s).Best = g.trend.SlowLink
	g.trend.Slow = 0
	g.trend.SlowLink = Link{}
}
