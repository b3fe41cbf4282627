//go:build e2e

package e2e

import (
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// shareManual gives the guest the manual's own blocks, so that it tests what is printed there.
func shareManual(share string) {
	for name, block := range map[string]string{
		"install":       codeBlock("slurm.md", "dpkg -i"),
		"expected-gpus": codeBlock("slurm.md", "--health.expected-gpus"),
		"scripts":       codeBlock("slurm.md", "for hook in"),
		"slurm.conf":    codeBlock("slurm.md", "HealthCheckProgram="),
		"resume":        codeBlock("slurm.md", "State=RESUME"),
		"job-check":     codeBlock("slurm.md", "prolog.d/gpu-health"),
		"summaries":     codeBlock("slurm.md", "gpu-summaries"),
		"nrpe.cfg":      codeBlock("health-checks.md", "command[check_gpus]"),
		"check_nrpe":    codeBlock("health-checks.md", "check_nrpe"),
	} {
		rig.WriteFile(share+"/manual/"+name, block)
	}
}

func TestSystemHealth(t *testing.T) {
	share := fillShare(t, "health.sh")
	shareManual(share)
	runVM(t, share)
}
