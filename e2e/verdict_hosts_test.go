package e2e

import (
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func TestAHostWithoutGPUsHasNoProblem(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Binary = plain
	h.Set = rig.NoDriver
	h.Write(busDir+"0000:00:00.0/vendor", "0x8086\n")
	same(t, "UNKNOWN: this host has no NVIDIA GPU\n", h.run(3, "check").stdout)
	h.run(3).has("nvidia_up 0").lacks("nvidia_health_")
	contains(t, h.run(2, "check", "--health.expected-gpus=1").stdout, "driver_down")

	h.plugGPU(0, "nvidia")
	contains(t, h.run(2, "check").stdout, "driver_down")

	h.Set = rig.Current
	h.Scenario(rig.H100s(1))
	h.run(0)
	h.rebootAs("second-boot")
	h.Remove(slotOf(0))
	h.Set = rig.NoDriver
	contains(t, h.run(2, "check").stdout, "driver_down")
}

func TestAdviceNeverNamesAnotherCard(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(3))
	h.Binary = plain
	h.run(0)
	h.Scenario(rig.H100s(3), gpu(1, "absent 1"), gpu(2, "recovery 1"))
	(&kernelLog{h: h}).add(4, "NVRM: Xid (PCI:0000:3c:00): 119, Timeout waiting for RPC from GSP")
	h.run(3)
	report := h.run(2, "check", "--format=json").stdout + h.run(1, "doctor").stdout
	contains(t, report, "GPU 00000000:3C:00.0", "GPU 1 (00000000:3D:00.0)", "--gpu-reset -i 00000000:3D:00.0", "acknowledge 00000000:3C:00.0")
	same(t, nil, matches("(--gpu-reset`|-i \\d`|acknowledge \\d`)", report))
	same(t, 1, strings.Count(h.statusScreen(), "\n1 H100"))
	contains(t, h.run(0, "acknowledge", "1").stdout, "Nothing to acknowledge")
}
