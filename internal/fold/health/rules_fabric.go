package health

import (
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// The values of backend.FabricState.
const (
	fabricNotStarted = 1
	fabricInProgress = 2
	fabricCompleted  = 3
	fabricFailed     = 4
)

const adviseFabricLog = "read `journalctl -u nvidia-fabricmanager`; then restart that service, or reboot"

func fabricRules() []rule {
	state := []backend.Field{backend.FabricState}
	return []rule{
		{name: "fabric_failed", severity: Critical, fields: state, gpu: findFabricFailed},
		{name: "fabric_not_ready", severity: Critical, fields: state, sources: observed.Sources{observed.FromFabricManager}, gpu: findFabricNotReady},
		{name: "fabric_degraded", severity: Critical, fields: []backend.Field{backend.FabricHealth}, gpu: findFabricDegraded, causedBy: []string{GPUDown, Xid}},
	}
}

// fabricGrace is the time that a fabric and its links get to come up.
func fabricGrace() grace { return grace{length: 5 * time.Minute, afterBoot: 10 * time.Minute} }

// isSwitched reports whether a GPU's links go to NVSwitches, which need a fabric. A PCIe card, a
// GH200 and a GPU on its own need none, whatever state the driver gives for them.
func (j *judge) isSwitched(g *gpu) bool {
	isModel := func(word string) bool {
		return slices.Contains(strings.FieldsFunc(strings.ToUpper(g.dev.Name), isNameSeparator), word)
	}
	if isModel("PCIE") || isModel("NVL") || isModel("GH200") {
		return false
	}
	hasFabric := g.reading(backend.FabricState).OK() && len(g.dev.Links) > 0
	return j.Bus.HasSwitches() || (hasFabric && len(j.peersOf(g)) > 0)
}

func isNameSeparator(r rune) bool { return r == ' ' || r == '-' }

// isJoiningFabric is true after a boot or a reset, until the GPU's links are trained.
func (g *gpu) isJoiningFabric() bool {
	return g.is(backend.FabricState, fabricNotStarted) || g.is(backend.FabricState, fabricInProgress)
}

func findFabricFailed(_ *judge, g *gpu) finding {
	if g.is(backend.FabricState, fabricFailed) {
		return found(Inspect, "it failed to join the NVLink fabric", adviseFabricLog)
	}
	return finding{}
}

func findFabricNotReady(j *judge, g *gpu) finding {
	if !g.answers() || g.reading(backend.FabricState).Status.Broken() {
		return finding{unknown: true}
	}
	needsFabric := j.isSwitched(g) && !g.dev.MIG()
	// Before Hopper the driver has no state, and later the state stays good when the manager dies.
	// A driver that was told to disable NVLink shows no links, and needs no manager.
	needsManager := needsFabric && len(g.dev.Links) > 0
	lacksManager := needsManager && j.FabricManager.Absent
	managerHidden := needsManager && j.FabricManager.Hidden
	if managerHidden {
		j.noteUnseen("whether the fabric manager runs; run as root, in the host's PID namespace")
	}

	waiting := lacksManager || (needsFabric && g.isJoiningFabric())
	switch {
	case !j.outlasts("fabric/"+g.key(), waiting, fabricGrace()):
		return finding{unknown: waiting || managerHidden}
	case lacksManager:
		return found(Inspect, "the host has NVSwitches, and no fabric manager runs", adviseFabricLog)
	default:
		return found(Inspect, "the NVLink fabric is not ready, so CUDA programs cannot start", adviseFabricLog)
	}
}

func findFabricDegraded(_ *judge, g *gpu) finding {
	const advice = "read the fabric manager's log, and the Fabric section of `nvidia-smi -q`"
	// A part of two bits is 1 for true and 2 for false. The configuration is 1 if it is correct, and else an error code.
	mask := uint32(g.reading(backend.FabricHealth).Value)
	degradedBandwidth := mask&0x3 == 1
	unhealthyRoute := (mask>>4)&0x3 == 1
	wrongConfiguration := (mask>>8)&0xf > 1
	switch {
	case !g.is(backend.FabricState, fabricCompleted): // the mask is not final yet
		return finding{unknown: g.isJoiningFabric()}
	case unhealthyRoute:
		return found(Inspect, "a route through the NVLink fabric is unhealthy", advice)
	case wrongConfiguration:
		return found(Inspect, "the NVLink fabric is configured wrongly", advice)
	case degradedBandwidth:
		return found(Inspect, "the NVLink fabric has less than its full bandwidth", advice).withSeverity(Warning)
	default:
		return finding{}
	}
}
