package health

import (
	"fmt"
	"math/bits"
	"strconv"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
)

const (
	// linksSettleTime allows for a VM that resets its GPU some time after it was given it.
	linksSettleTime = 5 * time.Minute
	// maxBitErrorRate is NVIDIA's limit for the errors that remain after correction.
	maxBitErrorRate = 1e-12
	// errorMinutes is in how many minutes of an hour the link errors must rise. Jobs outlive a single burst.
	errorMinutes = 3
)

// The values of State.Modes.
const (
	modeWhole       = "whole"
	modePartitioned = "partitioned"
	modeGivenAway   = "given_away"
)

func nvlinkRules() []rule {
	return []rule{
		{
			name: "nvlink_down", severity: Critical, topics: backend.NeedNVLink,
			gpu: findNVLinkDown, accept: acceptNVLinks, endsOnRepair: true, causedBy: []string{GPUDown, Xid},
		},
		{name: "nvlink_errors", severity: Warning, topics: backend.NeedNVLink, gpu: findNVLinkErrors, accept: acceptNVLinkErrors},
	}
}

// followModes notes when a GPU is partitioned or given away, or comes back. Links then go down or retrain by design.
func (j *judge) followModes() {
	set := func(address, mode string) {
		if old := j.Modes[address]; old != "" && old != mode {
			j.ModeChangedAt = j.Uptime
		}
		j.Modes[address] = mode
	}
	for _, slot := range j.Bus.GPUs {
		if slot.GivenAway() {
			set(slot.Address, modeGivenAway)
		}
	}
	for _, g := range j.gpus {
		switch {
		case g.dev.MIG():
			set(g.Address, modePartitioned)
		case g.answers() && !g.reading(backend.MIGMode).Status.Broken():
			set(g.Address, modeWhole)
		}
	}
	j.linksSettling = j.ModeChangedAt > 0 && j.Uptime-j.ModeChangedAt < linksSettleTime
}

// hasAllPeers reports whether every GPU is known to be whole and ours.
func (j *judge) hasAllPeers() bool {
	for _, mode := range j.Modes {
		if mode != modeWhole {
			return false
		}
	}
	return !j.Bus.Confined
}

// linkStatus says whether the state of every link was read.
func (g *gpu) linkStatus() backend.Status {
	for _, link := range g.dev.Links {
		if link.Up.Status.Broken() {
			return link.Up.Status
		}
	}
	return g.dev.LinkStatus
}

// linksUp returns a bit for each NVLink that is up.
func (g *gpu) linksUp() (mask uint64) {
	for i, link := range g.dev.Links {
		if link.Up == backend.Value(1) {
			mask |= 1 << i
		}
	}
	return mask
}

func (g *gpu) countLinksUp() int { return bits.OnesCount64(g.linksUp()) }

func findNVLinkDown(j *judge, g *gpu) finding {
	switch {
	case !g.answers(), g.linkStatus().Broken():
		return finding{unknown: true}
	case g.linkStatus() == backend.NotRead:
		return finding{}
	case g.dev.MIG():
		g.trend.Links = 0
		return finding{}
	case j.linksSettling:
		g.trend.Links = g.linksUp()
		return finding{unknown: j.isSwitched(g)}
	}
	g.trend.Links |= g.linksUp()
	if card := j.cardOf(g.Subject); g.countLinksUp() > card.NVLinks {
		card.NVLinks = g.countLinksUp()
		card.NVLinksAccepted = false
	}
	// If that goes on for too long, the fabric is the problem.
	neverTrained := j.FabricManager.Absent && g.trend.Links == 0
	if j.isSwitched(g) && (g.isJoiningFabric() || neverTrained) {
		return finding{unknown: true}
	}

	f := found(Reset, "NVLinks are down", g.adviseReset()+"; have the board checked if they stay down")
	s, short := j.expectedLinks(g).compare(float64(g.countLinksUp()), "NVLinks")
	hadTime := j.outlasts("nvlinks/"+g.key(), short, fabricGrace()) || g.is(backend.FabricState, fabricCompleted)
	lost := g.trend.Links &^ g.linksUp()
	switch {
	case lost != 0:
		f.Detail = "NVLinks that were up in this boot are down: " + listBits(lost)
	case short && hadTime:
		f.Detail = "it has " + s.words
	default:
		return finding{unknown: short || j.isFirstCycle()}
	}
	f.FromHistory = !s.ofFlag
	return f
}

func (j *judge) expectedLinks(g *gpu) (e expectation) {
	// A link that goes straight to a peer is down while that peer is partitioned or given away.
	if !j.isSwitched(g) && !j.hasAllPeers() {
		return e
	}
	card := j.cardOf(g.Subject)
	e.best = float64(card.NVLinks)
	// A card without NVLink, beside cards that have it, is not what the flag is about.
	hostHasLinks := find(j.Devices, func(dev backend.Device) bool { return len(dev.Links) > 0 }) != nil
	if len(g.dev.Links) > 0 || !hostHasLinks {
		e.flag = float64(j.ExpectedNVLinks)
	}
	// Without switches, healthy peers differ: some have a bridge, or part of a mesh.
	if j.isSwitched(g) && !card.NVLinksAccepted {
		for _, peer := range j.peersOf(g) {
			e.peers = max(e.peers, float64(peer.countLinksUp()))
		}
	}
	return e
}

func listBits(mask uint64) string {
	var numbers []string
	for i := range bits.Len64(mask) {
		if (mask>>i)&1 == 1 {
			numbers = append(numbers, strconv.Itoa(i))
		}
	}
	return strings.Join(numbers, ", ")
}

func acceptNVLinks(j *judge, s Subject) {
	g := j.gpuOf(s)
	g.trend.Links = g.linksUp()
	card := j.cardOf(s)
	card.NVLinks = g.countLinksUp()
	card.NVLinksAccepted = true
}

// linkErrors adds up all error counts of a GPU's links. It has no value if one of them failed.
func linkErrors(dev *backend.Device) (sum backend.Reading) {
	for _, link := range dev.Links {
		for _, count := range []backend.Reading{link.Replays, link.Recoveries, link.CRCErrors, link.PacketErrors} {
			if count.Status.Broken() {
				return count
			}
			if count.OK() {
				sum = backend.Value(sum.Value + count.Value)
			}
		}
	}
	return sum
}

func linkErrorsKey(s Subject) string { return "nvlink_errors/" + s.key() }

func findNVLinkErrors(j *judge, g *gpu) finding {
	const advice = "look for NVLink Xids in `gpu-textfile-collector events`; have the board or the bridge checked if it goes on"
	unknown := !g.answers() || g.linkStatus().Broken() || j.isFirstCycle()
	sum := linkErrors(g.dev)
	var rises Counter
	if sum.OK() {
		rises = j.follow(linkErrorsKey(g.Subject), sum.Value)
	}
	for i, link := range g.dev.Links {
		if link.BitErrorRate.Value > maxBitErrorRate {
			return found(Inspect, "an NVLink's bit error rate is above NVIDIA's limit", advice).
				withDetail(fmt.Sprintf("NVLink %d has a bit error rate of %g, and NVIDIA's limit is %g", i, link.BitErrorRate.Value, maxBitErrorRate))
		}
		unknown = unknown || link.BitErrorRate.Status.Broken()
	}
	if rises.minutesAbove(0) >= errorMinutes {
		return found(Inspect, "NVLink errors keep rising", advice).
			withDetail(fmt.Sprintf("NVLink errors keep rising: %.0f in the last hour", rises.total())).fromHistory()
	}
	return finding{unknown: unknown || sum.Status.Broken()}
}

func acceptNVLinkErrors(j *judge, s Subject) { delete(j.Counters, linkErrorsKey(s)) }
