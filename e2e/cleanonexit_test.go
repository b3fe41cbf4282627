package e2e

import (
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func TestADaemonTakesItsFilesWithItIfAsked(t *testing.T) {
	t.Parallel()
	const clean = "--output.clean-on-exit"
	h := newHost(t, rig.H100s(1))
	h.run(2, clean).says("needs an --interval")

	rig.WriteFile(h.Out+"/other.prom", "")
	d := h.daemon(clean, "--output.split")
	h.awaitCycles(2)
	d.stop()
	same(t, []string{"other.prom"}, names(h.Out))
}

// At boot, clean runs before node_exporter, whose flags would name the directory.
func TestCleanFindsTheFilesOfThePreviousBoot(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	d := h.daemon()
	h.awaitCycles(1)
	d.stop()
	previous := h.Out
	same(t, []string{"gpu_textfile.prom"}, names(previous))

	h.rebootAs("second-boot")
	h.Out = t.TempDir()
	h.run(0, "clean")
	same(t, 0, len(names(previous)))
}
