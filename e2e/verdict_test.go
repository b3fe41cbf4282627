package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

const busDir = "sys/bus/pci/devices/"

func slotOf(n int) string { return fmt.Sprintf("%s0000:%02x:00.0/", busDir, 0x3b+n) }

// plugGPU puts GPU n on the made-up PCI bus.
func (h *host) plugGPU(n int, driver string) {
	h.Write(slotOf(n)+"vendor", "0x10de\n")
	h.Write(slotOf(n)+"class", "0x030200\n")
	h.Link(slotOf(n)+"driver", "../../drivers/"+driver)
}

func (h *host) rebootAs(id string) {
	h.Write("proc/sys/kernel/random/boot_id", id)
	h.Write("dev/kmsg", "")
}

func fieldCase(name string) string {
	return string(rig.Get(os.ReadFile(rig.Repo("testdata/health", name+".scenario"))))
}

// agreeOn checks that check and the metrics give the problems, as in "xid reset", and no other.
func (h *host) agreeOn(exit, status int, want ...string) *output {
	h.t.Helper()
	var answer struct {
		Status   string
		Problems []struct{ Problem, Severity, Action string }
	}
	rig.Must(json.Unmarshal([]byte(h.run(status, "check", "--format=json").stdout), &answer))
	same(h.t, []string{"ok", "warning", "critical"}[status], answer.Status)
	o := h.run(exit).count("nvidia_health_problem", len(want))
	var got []string
	for _, p := range answer.Problems {
		got = append(got, p.Problem+" "+p.Action)
		o.has(fmt.Sprintf("nvidia_health_problem{problem=%q,severity=%q,action=%q} 1", p.Problem, p.Severity, p.Action))
	}
	same(h.t, want, got)
	return o
}

func TestHealthyCardsReadOK(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, fieldCase("gb10-pcie"), rig.Card("geforce", 1), rig.Card("h200-mig", 2), rig.Card("h100", 3),
				"clock_events 4", "ecc_uncorrected 7", "links_down 2", "fabric 2", "pcie_width 8")
			h.Binary = plain
			for n, driver := range []string{"nvidia", "nvidia", "nvidia", "vfio-pci"} {
				h.plugGPU(n+1, driver)
			}
			(&kernelLog{h: h}).add(4, "NVRM: Xid (PCI:0000:3e:00): 13, pid=1, name=a, Graphics Exception", "NVRM: Xid (PCI:0000:3e:00): 31, pid=1, name=a, MMU Fault",
				"NVRM: Xid (PCI:0000:3e:00): 145, RLW_CTRL Nonfatal XC0 i0 Link 02 (0x00000003 0x00000001 0x00000000 0x00000000)")
			for range 3 {
				o := h.run(0, backend).says().count("nvidia_health_status", 4).lacks("nvidia_health_problem")
				same(t, 0.0, o.Sum("nvidia_health_status"))
			}
			same(t, "OK: 4 GPUs are fit for work; another driver has 1 more\n", h.run(0, "check", backend).says().stdout)
		})
	}
}

func TestEveryOutputNamesAMemoryFault(t *testing.T) {
	t.Parallel()
	h := healthyHost(t)
	h.Binary = plain
	h.Scenario(rig.Card("h100", 0), onGPU(7), "ecc_uncorrected_volatile 2", "remap_failed 1", rig.Card("geforce", 1))
	(&kernelLog{h: h}).add(4, xidLine(48), xidLine(64), xidLine(95))
	h.agreeOn(0, 2, "xid reset", "row_remap_failed replace", "uncorrected_ecc reset").
		has(`nvidia_health_status{minor="0",pci_bus_id="00000000:3B:00.0",uuid="`+rig.UUID(0)+`"} 2`, `nvidia_health_status{minor="1"} 0`).count("nvidia_health_status", 2)
	contains(t, h.run(1, "doctor").stdout, "PROBLEM  GPU 0 (00000000:3B:00.0), critical row_remap_failed", "fix: replace", "with xid 48 64 95, uncorrected_ecc", "Problems: 1")
	contains(t, h.run(0, "events").stdout, "Xid 64 (hardware): bad memory could not be retired", "serial 1650000000001", "pod ml/train-0", xidLine(48))

	contains(t, h.run(1, "acknowledge", "7").stderr, `no GPU has the index, UUID or PCI address "7"`)
	contains(t, h.run(0, "acknowledge", "1").stdout, "Nothing to acknowledge")
	contains(t, h.run(0, "acknowledge", "0000:3b:00.0").stdout, "Acknowledged xid on GPU 0", "Still there: row_remap_failed")
	h.agreeOn(0, 2, "row_remap_failed replace", "uncorrected_ecc reset")
	h.run(0, "check", "--ignore=row_remap_failed", "--ignore=uncorrected_ecc,xid")
	for _, file := range []string{"boot_id", "state.json"} {
		o, failed := h.runFailing(file, 1, syscall.EIO)
		contains(t, failed, file)
		o.count("nvidia_health_problem", 2)
	}
}

func TestWhatTheDriverReportsIsAProblem(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	h.plugGPU(0, "nvidia")
	h.agreeOn(0, 0)
	h.Scenario(rig.H100s(1), "links_down 1", "fabric 4", "remap_pending 1", "clock_events 128")
	h.Write(slotOf(0)+"aer_dev_nonfatal", "CmpltTO 1\nTOTAL_ERR_NONFATAL 1\n")
	h.agreeOn(0, 2, "fabric_failed inspect", "nvlink_down reset", "row_remap_pending reset", "power_brake inspect", "pcie_errors inspect")
	h.Scenario(rig.H100s(1))
	h.agreeOn(0, 1, "pcie_errors inspect")
	h.run(0, "check", "--critical-only")

	h = newHost(t, fieldCase("recovery-action"))
	h.Binary = plain
	h.agreeOn(0, 2, "recovery_requested reset")
}

func TestAGPUThatDiesIsNotForgotten(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	h.Binary = plain
	h.plugGPU(0, "nvidia")
	h.plugGPU(1, "nvidia")
	h.run(0)
	h.Scenario(rig.H100s(2), "fault * 999")
	(&kernelLog{h: h}).add(4, "NVRM: Xid (PCI:0000:3c:00): 79, GPU has fallen off the bus.")
	h.agreeOn(3, 2, "gpu_down reboot", "xid reboot").
		has(`nvidia_error{minor="1",reason="lost"} 1`, `nvidia_board_info{minor="1",serial="1650000000001",vbios_version="96.00.A5.00.01"} 1`)

	h.rebootAs("second-boot")
	h.Scenario(rig.H100s(1))
	h.agreeOn(0, 2, "not_started inspect", "too_few inspect").
		has(`nvidia_health_status{pci_bus_id="00000000:3C:00.0"} 2`, `nvidia_health_status{minor="0"} 0`, `nvidia_health_status{pci_bus_id=""} 1`)

	h.rebootAs("third-boot")
	h.Remove(slotOf(1))
	h.agreeOn(0, 1, "too_few inspect")
	contains(t, h.run(0, "acknowledge").stdout, "Acknowledged too_few on host", rig.UUID(1)+" with serial 1650000000001")
	h.rebootAs("fourth-boot")
	h.agreeOn(0, 0)
	same(t, []string{"Xid 79", "not_started started", "too_few started"}, matches(`(?m)^\d\S+ \S+ \S+  (\w+ \w+)`, h.run(0, "events").stdout))

	h.Write("etc/default/gpu-textfile-collector", `ARGS="--health.expected-gpus=2 --interval=5s --no-collector.health"`)
	contains(t, h.run(2, "check").stdout, "CRITICAL: host too_few (inspect)\n", "1 of the 2 GPUs")
}

func TestTheOnlyGPUDoesNotStart(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	contains(t, h.run(3, "check").stdout, "UNKNOWN: the driver counts no GPU")
	(&kernelLog{h: h}).add(4, "NVRM: GPU 0000:40:00.0: RmInitAdapter failed! (0x11:0x22:333)", "NVRM: GPU 0000:40:00.0: rm_init_adapter failed, device minor number 5")
	h.agreeOn(0, 2, "not_started inspect").has(`nvidia_health_status{pci_bus_id="00000000:40:00.0"} 2`).lacks("nvidia_xid_")
	same(t, 1, strings.Count(h.run(0, "events").stdout, "kernel: NVRM: GPU 0000:40:00.0: RmInitAdapter failed"))
}

func TestAGPUPassedToAVMIsNotDown(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	h.plugGPU(0, "nvidia")
	h.plugGPU(1, "nvidia")
	h.run(0)
	h.Scenario(rig.H100s(1))
	h.plugGPU(1, "vfio-pci")
	h.agreeOn(0, 0).says().count("nvidia_device_up", 1)
}

func TestASleepingGPUGetsNoCall(t *testing.T) {
	t.Parallel()
	h := newHost(t, fieldCase("suspended-gpu"), rig.Card("h100", 1))
	h.Binary = plain
	h.plugGPU(0, "nvidia")
	h.plugGPU(1, "nvidia")
	h.Write(slotOf(0)+"power/runtime_status", "suspended\n")
	h.logCalls()
	const flag = "--backend.let-sleep"
	leftAlone := func() *output {
		t.Helper()
		h.forgetCalls()
		o := h.run(0, flag).says().has(`nvidia_device_up{index="0"} 1`, `nvidia_temperatures{minor="1"} 59`, "nvidia_device_asleep 1").
			count("nvidia_temperatures", 1).lacks("nvidia_health_problem", `nvidia_fanspeed{minor="0"}`)
		h.run(0, "check", flag)
		if slices.ContainsFunc(h.calls(), func(c call) bool { return c.gpu == 0 }) {
			t.Errorf("it was called: %v", h.calls())
		}
		return o
	}
	leftAlone()
	h.run(0).has(`nvidia_temperatures{minor="0"} 40`).lacks("nvidia_device_asleep")
	contains(t, h.finish(h.Command("doctor")).stdout, "GPU 0 may sleep when idle, but each cycle wakes it; "+flag)
	leftAlone().has(`nvidia_device_asleep{minor="0"} 1`, `nvidia_health_status{minor="0"} 0`)

	h.Write(slotOf(0)+"power/runtime_status", "active\n")
	h.Write(slotOf(0)+"power/control", "auto\n")
	h.run(0, flag).has(`nvidia_temperatures{minor="0"} 40`)
	leftAlone()
	h.run(2, flag, dcgm).says("needs --backend=nvml")
}
