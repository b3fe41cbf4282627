package health

import (
	"fmt"
	"strings"

	"gpu-textfile-collector/backend"
)

// lowPowerRatio is the share of a peer's power limit below which a GPU would hold up a job that spans both.
const lowPowerRatio = 0.9

func settingsRules() []rule {
	return []rule{{
		name: "settings_differ", severity: Warning, fields: []backend.Field{backend.ECCMode, backend.PowerLimit},
		gpu: findSettingsDiffer, accept: acceptSettings, endsOnRepair: true,
	}}
}

// differingSettings says in what the GPU falls short of most of its peers, or is empty.
func (j *judge) differingSettings(g *gpu) string {
	mostPeers := func(differs func(*gpu) bool) bool {
		peers := j.peersOf(g)
		count := 0
		for _, peer := range peers {
			if differs(peer) {
				count++
			}
		}
		return 2*count > len(peers)
	}
	var settings []string
	if g.is(backend.ECCMode, 0) && mostPeers(func(peer *gpu) bool { return peer.is(backend.ECCMode, 1) }) {
		settings = append(settings, "ECC is off")
	}
	limit := g.reading(backend.PowerLimit)
	if limit.OK() && mostPeers(func(peer *gpu) bool { return peer.above(backend.PowerLimit, limit.Value/lowPowerRatio) }) {
		settings = append(settings, fmt.Sprintf("its power limit is only %.0f W", limit.Value/1000))
	}
	return strings.Join(settings, " and ")
}

func findSettingsDiffer(j *judge, g *gpu) finding {
	settings := j.differingSettings(g)
	if settings == "" || settings == j.cardOf(g.Subject).AcceptedSettings {
		return finding{}
	}
	return found(Inspect, settings+", unlike most GPUs of its model here",
		"compare the GPUs in `nvidia-smi -q -d ECC,POWER`, and correct the setting").fromHistory()
}

func acceptSettings(j *judge, s Subject) {
	j.cardOf(s).AcceptedSettings = j.differingSettings(j.gpuOf(s))
}
