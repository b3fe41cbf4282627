//go:build e2e

package e2e

import (
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// fillKubeletShare is fillShare for a script that calls kubelet.sh's offer.
func fillKubeletShare(t *testing.T, script string) string {
	share := fillShare(t, script)
	rig.BuildBinary(share+"/deviceplugin", "./e2e/deviceplugin")
	return share
}

func TestSystemKubeletGrants(t *testing.T) { runVM(t, fillKubeletShare(t, "grants.sh")) }
