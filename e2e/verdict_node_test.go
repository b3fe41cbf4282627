package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/recording"
)

// observe returns what the binary reads of the host.
func (h *host) observe(args ...string) (o observed.Observation) {
	h.t.Helper()
	text := h.run(0, append(args, "record", "--cycles=1", "--no-anonymize")...).stdout
	rig.Must(recording.Read(strings.NewReader(text), func(c *recording.Cycle) { o = c.Observation }))
	return o
}

// A timeline folds the binary's readings once a minute from a boot on, since no test can wait that long.
type timeline struct{ state fold.State }

// after returns the problems once a reading has lasted for a time, as in "0 xid critical" for GPU 0.
func (tl *timeline) after(length time.Duration, o observed.Observation) (problems []string) {
	var view *fold.View
	for range length / time.Minute {
		o.Uptime = tl.state.Uptime + time.Minute
		o.Date = time.Unix(rig.BootTime, 0).Add(o.Uptime)
		tl.state, view = fold.Fold(tl.state, &o, fold.Options{})
	}
	for _, p := range view.Health.Problems {
		problems = append(problems, fmt.Sprint(p.Index, p.Adapter, " ", p.Name, " ", p.Severity))
	}
	return problems
}

func (h *host) problemsAfter(length time.Duration, args ...string) []string {
	h.t.Helper()
	return new(timeline).after(length, h.observe(args...))
}

func TestFieldReportsGetTheirVerdict(t *testing.T) {
	for name, want := range map[string][]string{
		"card-answers-errors":      {"0 gpu_down critical"},
		"fabric-never-ready":       {"0 fabric_not_ready critical", "1 fabric_not_ready critical"},
		"gb10-pcie":                nil,
		"hardware-slowdown":        {"0 hardware_slowdown warning"},
		"nvlinks-down-from-boot":   {"2 nvlink_down critical"},
		"pcie-card-without-bridge": nil,
		"power-brake-at-86-mhz":    {"0 power_brake critical"},
		"retired-pages":            {"0 retired_pages critical"},
		"xid94-with-ecc-count":     {"0 uncorrected_ecc critical"},
	} {
		for _, backend := range backends {
			t.Run(name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				h := newHost(t, fieldCase(name))
				h.Binary = plain
				same(t, want, h.problemsAfter(time.Hour, backend))
			})
		}
	}
}

func TestTheThreeCardsAreOKAfterAnHour(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2), rig.Card("geforce", 2), rig.Card("h200-mig", 3))
	h.Binary = plain
	for _, backend := range backends {
		same(t, nil, h.problemsAfter(time.Hour, backend))
	}
}

func TestReplacementCriteriaAndFabricHealth(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.Card("h100", 0), "sram_threshold 1", "unrepairable 1", "channel_repair 0", "tpc_repair 1", "spare_rows_none 2",
				"inforom_valid 0", "thermal_margin -3", "fabric_health 410", "fabric_summary 2", "link_ber 523", // 2e-11
				rig.Card("h100", 1), "sram_threshold 0", "unrepairable 0", "channel_repair 0", "tpc_repair 0", "spare_rows_none 0",
				"inforom_valid 1", "fabric_health 426", "link_ber 4095")
			h.Binary = plain
			h.run(0, backend).says().has(
				`nvidia_sram_threshold_exceeded{minor="0"} 1`, `nvidia_memory_unrepairable{minor="0"} 1`, `nvidia_row_remap_exhausted_banks{minor="0"} 2`,
				`nvidia_repair_pending{minor="0",part="channel"} 0`, `nvidia_repair_pending{minor="0",part="tpc"} 1`, "nvidia_thermal_margin_celsius -3",
				`nvidia_inforom_corrupt{minor="0"} 1`, `nvidia_inforom_corrupt{minor="1"} 0`, `nvidia_fabric_health_mask{minor="0"} 410`, "nvidia_fabric_health_status 2",
				`nvidia_nvlink_bit_error_rate{minor="0"} 2e-11`, `nvidia_nvlink_bit_error_rate{minor="1"} 0`, `nvidia_health_status{minor="1"} 0`).
				count("nvidia_health_problem", 7)
			h.agreeOn(0, 2, "sram_threshold replace", "memory_unrepairable inspect", "fabric_degraded inspect",
				"repair_pending reboot", "spare_rows_exhausted inspect", "inforom_corrupt inspect", "nvlink_errors inspect")
		})
	}
}

// Each fault follows a healthy minute, lasts for six, and is gone after the repair and a quiet hour.
func TestFaultsOverTimeStartAndEnd(t *testing.T) {
	always := func(lines ...string) func(int) []string {
		return func(int) []string { return lines }
	}
	rising := func(key string, perMinute int) func(int) []string {
		return func(minute int) []string { return []string{fmt.Sprint(key, " ", 1000+minute*perMinute)} }
	}
	for name, c := range map[string]struct {
		linesAt func(minute int) []string
		want    string
	}{
		"slow link":   {always("pcie_gen 4", "pcie_width 8"), "1 pcie_degraded warning"},
		"replays":     {rising("pcie_replays", 40), "1 pcie_errors warning"},
		"link errors": {rising("link_replays", 1), "1 nvlink_errors warning"},
		"dead link":   {always("links_down 4"), "1 nvlink_down critical"},
		"ECC off":     {always("ecc 0"), "1 settings_differ warning"},
		"power limit": {always("power_limit_mw 500000"), "1 settings_differ warning"},
		"severe heat": {always("clock_events 64", "clock_sm 345"), "1 thermal_slowdown critical"},
		"drain P2P":   {always("recovery 3"), "1 recovery_requested warning"},
	} {
		for _, backend := range backends {
			t.Run(name+"/"+backend, func(t *testing.T) {
				t.Parallel()
				h := newHost(t, "pcie_call_ms 0", rig.H100s(2))
				h.Binary = plain
				healthy := h.observe(backend)
				var tl timeline
				same(t, nil, tl.after(time.Minute, healthy))
				var problems []string
				for step := range 3 {
					h.Scenario("pcie_call_ms 0", rig.H100s(2), gpu(1, c.linesAt(2*step)...))
					problems = tl.after(2*time.Minute, h.observe(backend))
				}
				same(t, []string{c.want}, problems)
				same(t, nil, tl.after(61*time.Minute, healthy))
			})
		}
	}
}

func TestSwitchesNeedAFabricManager(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	h.plugGPU(0, "nvidia")
	h.Write(slotOf(9)+"vendor", "0x10de\n")
	h.Write(slotOf(9)+"class", "0x068000\n")
	same(t, nil, h.problemsAfter(time.Hour))
	contains(t, h.run(0, "check").stdout, "whether the fabric manager runs")

	h.Start(rig.Process{PID: 2, Name: "kthreadd"})
	same(t, nil, h.problemsAfter(5*time.Minute))
	same(t, []string{"0 fabric_not_ready critical"}, h.problemsAfter(6*time.Minute))

	h.Start(rig.Process{PID: 900, Name: "nv-fabricmanage"})
	same(t, nil, h.problemsAfter(time.Hour))
	h.agreeOn(0, 0)
	contains(t, h.finish(h.Command("doctor")).stdout, "the fabric manager runs (PID 900)")

	h.Write("proc/900/stat", "garbled\n")
	same(t, nil, h.problemsAfter(time.Hour))
	contains(t, h.run(0, "check").stdout, "whether the fabric manager runs")
}

func TestRDMAPorts(t *testing.T) {
	t.Parallel()
	const port = "sys/class/infiniband/mlx5_0/ports/1/"
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	h.run(0).lacks("nvidia_rdma_")
	h.Link("sys/class/infiniband/mlx5_0/device", "../../../bus/pci/devices/0000:1a:00.0")
	h.Write(port+"link_layer", "InfiniBand\n")
	h.Write(port+"rate", "400 Gb/sec (4X NDR)\n")
	h.Write(port+"state", "4: ACTIVE\n")
	h.run(0).says().has(`nvidia_rdma_port_expected{device="mlx5_0",port="1",pci_bus_id="00000000:1A:00.0"} 0`)
	var tl timeline
	same(t, nil, tl.after(6*time.Minute, h.observe()))
	h.Write(port+"state", "1: DOWN\n")
	same(t, []string{"mlx5_0 rdma_port_down critical"}, tl.after(2*time.Minute, h.observe()))

	// What an earlier boot has learnt.
	h.rebootAs("second-boot")
	rig.WriteFile(h.State+"/data/health.json", `{"version":1,"ports":[{"adapter":"mlx5_0","pci_bus_id":"00000000:1A:00.0","port":1,"best_rate":400}]}`)
	h.Write(port+"state", "garbled\n")
	contains(t, h.run(3, "check").stdout, "UNKNOWN", "port 1")
	h.run(0, "check", "--no-collector.rdma")
	h.Write(port+"state", "4: ACTIVE\n")
	h.Write(port+"rate", "200 Gb/sec (2X NDR)\n")
	(&kernelLog{h: h}).add(3, "mlx5_core 0000:1a:00.0: poll_health:835:(pid 0): device's health compromised - reached miss count")
	h.agreeOn(0, 2, "rdma_adapter_failed reboot", "rdma_port_degraded inspect").
		has("nvidia_rdma_port_expected 1", `nvidia_health_status{minor="0"} 0`, `nvidia_health_status{pci_bus_id=""} 2`).
		count(`nvidia_health_problem{minor="",uuid="",pci_bus_id="00000000:1A:00.0"}`, 2)
	contains(t, h.run(0, "acknowledge", "mlx5_0").stdout, "Acknowledged rdma_adapter_failed on adapter mlx5_0", "Still there: rdma_port_degraded")
	contains(t, h.run(0, "acknowledge", "mlx5_0").stdout, "Acknowledged rdma_port_degraded on adapter mlx5_0", "200 of the 400 Gb/s")
	h.agreeOn(0, 0)
}

func TestAdaptersThatCannotBeListedAreUnknown(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	h.plugGPU(0, "nvidia")
	h.Link("sys/class/infiniband", "infiniband") // a loop
	contains(t, h.run(3, "check", "--health.expected-rdma-ports=8").stdout, "UNKNOWN: the state of some RDMA ports cannot be read")
}

func TestGPUsThatAreKeptFromUsAreNoProblem(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	h.plugGPU(0, "nvidia")
	h.plugGPU(1, "nvidia")
	contains(t, h.run(2, "check").stdout, "not_started")

	h.Write("dev/nvidia0", "") // as in a container that was given one
	contains(t, h.run(0, "check", "--health.expected-gpus=2").stdout, "may not use")
	same(t, nil, h.problemsAfter(time.Hour))

	h.Remove("dev/nvidia0")
	h.Scenario("excluded 00000000:3C:00.0", rig.H100s(1))
	for _, backend := range backends {
		h.run(0, "check", backend)
	}
	h.agreeOn(0, 0)

	h.Scenario(rig.H100s(1))
	h.Remove(slotOf(1) + "driver")
	contains(t, h.run(2, "check").stdout, "pci-stub")
}

func TestCheckAgreesOnAGPUWhoseProcessListHangs(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2), "fault nvmlDeviceGetComputeRunningProcesses_v3 hang")
	h.Binary = plain
	h.run(3, shortDeadline).has(`nvidia_health_problem_info{minor="1",problem="gpu_down",reason="timeout"} 1`)
	contains(t, h.run(2, "check", shortDeadline).stdout, "gpu_down")
	h.Scenario(rig.H100s(2))
	h.run(0, "check")
}

func TestAnXidLastsUntilItIsAcknowledged(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(7))
	h.Binary = plain
	h.startIn(7, h.Add(rig.NewPod(1, "ml", "train-0", "main")))
	log := &kernelLog{h: h}
	log.add(4, xidLine(48))
	const info = `nvidia_health_problem_info{minor="0",pci_bus_id="00000000:3B:00.0",problem="xid",severity="critical",action="reset",xid="48",` +
		`gpu_name="GPU 0 (00000000:3B:00.0)",cause="Xid 48 (an uncorrectable memory error)",users="pod ml/train-0"}`
	first := h.run(0).has(info + " 1").Select(info)
	contains(t, first[0].Labels["next_step"], "--gpu-reset -i 00000000:3B:00.0")

	// An alert must not end, nor change its labels, while the driver is down.
	h.Scenario("fault nvmlInit_v2 9", rig.H100s(1))
	same(t, first, h.run(3).Select(info))

	// The line leaves the kernel's ring, and the state is lost.
	h.Scenario(rig.H100s(1))
	log.text.Reset()
	log.add(6, "something else")
	rig.Must(os.Remove(h.State + "/state.json"))
	h.agreeOn(0, 2, "xid reset")

	log.add(4, xidLine(79))
	contains(t, h.run(0, "acknowledge").stdout, "Acknowledged xid", "Still there: xid on GPU 0 (00000000:3B:00.0): the kernel log has Xid 79")
	h.run(0, "acknowledge")
	h.agreeOn(0, 0)
}

func TestAnIgnoredProblemIsInNoOutput(t *testing.T) {
	t.Parallel()
	h := healthyHost(t)
	h.Binary = plain
	h.Scenario(rig.Card("h100", 0), "inforom_valid 0", rig.Card("geforce", 1))
	h.forgetSlowReadings()
	(&kernelLog{h: h}).add(4, xidLine(109))
	h.agreeOn(0, 2, "xid reset", "inforom_corrupt inspect")
	h.run(1, "check", "--ignore=xid:109")
	h.run(2, "check", "--ignore=xid:48,inforom_corrupt")

	flags := []string{"--health.ignore=xid:109", "--health.ignore=inforom_corrupt"}
	h.Write("etc/default/gpu-textfile-collector", fmt.Sprintf("ARGS=%q", strings.Join(flags, " ")))
	h.run(0, flags...).lacks("nvidia_health_problem").has(`nvidia_health_status{minor="0"} 0`, xids(109, "hardware", 1))
	h.run(0, "check")
	contains(t, h.run(0, "doctor").stdout, "--health.ignore leaves out: 2")
	same(t, nil, matches("(inforom_corrupt|critical)", h.statusScreen()))
	h.run(2, "--health.ignore=xid:").says(`unknown problem "xid:"`)
}

func TestAnUpgradeKeepsWhatTheHealthFileKnew(t *testing.T) {
	t.Parallel()
	h, _ := upgradedHost(t, "b9dfac2")
	rig.Must(os.Remove(h.State + "/state.json")) // so that all comes from that file
	h.Write("dev/kmsg", "")
	report := h.run(2, "check", "--format=json").stdout
	contains(t, report, "Xid 48", "--gpu-reset -i 00000000:3B:00.0`", "acknowledge 00000000:3B:00.0`")

	h.rebootAs("second-boot")
	h.Scenario(rig.H100s(3), "pcie_width 8")
	h.Remove(busDir)
	h.run(0)
	h.run(0)
	h.agreeOn(0, 1, "too_few inspect", "pcie_degraded inspect")
}

func TestEveryProblemHasARowInTheManual(t *testing.T) {
	rows := strings.Join(matches(`(?m)^\| (.+?) \|`, rig.ReadFile(rig.Repo("docs/health.md"))), " ")
	for _, name := range health.Names() {
		contains(t, rows, "`"+name+"`")
	}
}
