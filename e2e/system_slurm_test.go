//go:build e2e

package e2e

import (
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func TestSystemSlurm(t *testing.T) {
	share := fillShare(t, "slurm.sh")
	shareManual(share)
	var cards []string
	for n := range 4 {
		cards = append(cards, rig.Card("h100", n), "energy_watts 300")
	}
	rig.WriteFile(share+"/scenario", rig.ScenarioText(cards...))
	runVM(t, share)
}
