//go:build e2e

package e2e

import (
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func TestSystemHealth(t *testing.T) {
	share := fillShare(t, "health.sh")
	rig.WriteFile(share+"/gpu-health", snippet("# /etc/slurm/gpu-health"))
	runVM(t, share)
}
