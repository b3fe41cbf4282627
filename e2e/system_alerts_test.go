//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/fold/health"
)

func alertRules() string { return rig.ReadFile(rig.Repo("packaging/prometheus/alerts.yml")) }

func TestSystemEveryAlertIsTestedAndInTheRunbook(t *testing.T) {
	runbook := rig.ReadFile(rig.Repo("docs/alerts.md"))
	for _, problem := range health.Names() {
		contains(t, runbook, "\n### "+problem+"\n")
	}
	for _, anchor := range matches(`runbook\.md#(\w+)`, alertRules()) {
		contains(t, strings.ToLower(runbook), "\n### "+anchor+"\n")
	}

	var fixtures string
	for _, file := range ruleFixtures() {
		fixtures += rig.ReadFile(file)
	}
	for _, rule := range strings.Split(alertRules(), "- alert: ")[1:] {
		name := strings.Fields(rule)[0]
		contains(t, runbook, name)
		contains(t, rule, "summary:", "description:", "runbook_url:")
		// TestSystemEveryProblemPagesOnce fires the others.
		if !strings.Contains(rule, "instance:gpu_problem:paging") {
			contains(t, fixtures, `{labels: '{alertname="`+name+`"`)
		}
	}
}

// A new problem fails this test until it has an alert.
func TestSystemEveryProblemPagesOnce(t *testing.T) {
	t.Parallel()
	tests := "rule_files: [" + rig.Repo("packaging/prometheus/alerts.yml") + "]\ntests:\n"
	for _, problem := range health.Names() {
		for _, severity := range []string{"warning", "critical"} {
			tests += "- interval: 1m\n  input_series:\n  - {series: 'nvidia_up{instance=\"h\"}', values: 1x20}\n"
			for gpu := range 8 {
				series := fmt.Sprintf(`nvidia_health_problem{instance="h", minor="%d", problem=%q, severity=%q, action="reset"}`, gpu, problem, severity)
				tests += fmt.Sprintf("  - {series: '%s', values: 1x12 stale}\n", series)
			}
			// The name is in the query, which is all that promtool prints of a failure.
			firing := fmt.Sprintf(`count by (problem, severity) (ALERTS{alertstate="firing"}) # %s %s`, severity, problem)
			tests += fmt.Sprintf(`  promql_expr_test:
  - {expr: %[1]q, eval_time: 12m, exp_samples: [{labels: '{problem=%[2]q, severity=%[3]q}', value: 1}]}
  - {expr: %[1]q, eval_time: 17m, exp_samples: []}
`, firing, problem, severity)
		}
	}
	testRules(t, t.TempDir(), tests)
}

// Problems hide each other so that a fault pages once. No pair may hide the page itself.
func TestSystemAnUnfitHostPagesWhateverElseItHas(t *testing.T) {
	t.Parallel()
	var tests strings.Builder
	fmt.Fprintf(&tests, "rule_files: [%s]\ntests:\n", rig.Repo("packaging/prometheus/alerts.yml"))
	addProblem := func(host, problem, labels string) {
		fmt.Fprintf(&tests, "  - {series: 'nvidia_health_problem{instance=%q, problem=%q, %s}', values: '1'}\n", host, problem, labels)
	}
	others := map[string]string{
		"as a warning on the same GPU": `minor="0", severity="warning", action="inspect"`,
		"as a warning on another GPU":  `minor="1", severity="warning", action="inspect"`,
		"as critical on another GPU":   `minor="1", severity="critical", action="reboot"`,
	}
	for _, critical := range health.Names() {
		tests.WriteString("- interval: 1m\n  input_series:\n")
		for _, other := range health.Names() {
			if other == critical {
				continue
			}
			for where, labels := range others {
				host := fmt.Sprintf("%s, with %s %s", critical, other, where)
				addProblem(host, critical, `minor="0", severity="critical", action="reset"`)
				addProblem(host, other, labels)
			}
		}
		tests.WriteString(`  promql_expr_test:
  - expr: group by (instance) (nvidia_health_problem) unless on (instance) instance:gpu_problem:paging{severity="critical"}
    eval_time: 0m
    exp_samples: []
`)
	}
	testRules(t, t.TempDir(), tests.String())
}

// A faultCase is what happens to a host with eight GPUs and an RDMA adapter, and the one page that it must cause.
type faultCase struct {
	// always is in the scenario from the start, and later from the second cycle on.
	always, later string
	log           []string
	args          []string
	alert         string
	// says holds parts of the alert's description.
	says []string
}

func faultCases() map[string]faultCase {
	xid := func(text string) string { return "NVRM: Xid (PCI:0000:3b:00): " + text }
	onAll := func(line string) (scenario string) {
		for n := range 8 {
			scenario += gpu(n, line) + "\n"
		}
		return scenario
	}
	return map[string]faultCase{
		"a healthy host":                 {},
		"a link that was always narrow":  {always: gpu(0, "pcie_width 8")},
		"a job's own faults":             {log: []string{xid("13, pid=1, name=a, x"), xid("31, pid=1, name=a, x")}},
		"an NVLink error that is minor":  {log: []string{xid("145, RLW_CTRL Nonfatal XC0 i0 Link 02")}},
		"an NVLink error that is fatal":  {log: []string{xid("145, RLW_CTRL Fatal XC0 i0 Link 02")}, alert: "GPUHardwareXid"},
		"a loose power cable":            {log: []string{xid("54, x")}, alert: "GPUHardwareXid", says: []string{"Xid 54", "On it: pod ml/train.", "power cables"}},
		"too many SRAM errors":           {later: gpu(0, "sram_threshold 1"), log: []string{xid("48, x")}, alert: "GPUSRAMThresholdExceeded"},
		"a repair waits":                 {always: gpu(0, "channel_repair 0", "tpc_repair 1"), alert: "GPURepairPending", says: []string{"Next step: reboot"}},
		"the driver is upgraded":         {later: "[driver]\nfault nvmlInit_v2 18", alert: "GPUDriverDown", says: []string{"version_mismatch"}},
		"the driver is being built":      {later: "[driver]\nfault nvmlInit_v2 9"},
		"Xids and a request for a reset": {later: gpu(0, "recovery 1"), log: []string{xid("46, x"), xid("155, x")}, alert: "GPUHardwareXid"},
		"a switch's firmware halts":      {log: []string{"nvidia-nvswitch0: SXid (PCI:0000:c4:00.0): 26006, SOE HALT data[0] = 0x0"}, alert: "GPUHardwareXid"},
		"a request for a reset":          {later: gpu(0, "recovery 1"), alert: "GPURecoveryRequested"},
		"a request for a reboot":         {later: gpu(0, "recovery 2", gpu(1, "recovery 2")), alert: "GPURecoveryRequested"},
		"the fabric fails":               {later: gpu(0, "fabric 4", gpu(1, "fabric 4")), alert: "GPUFabricFailed"},
		"a link goes down":               {later: gpu(0, "links_down 2", gpu(1, "links_down 2")), alert: "GPUNVLinkDown"},
		"a GPU does not start":           {log: []string{"NVRM: GPU 0000:50:00.0: RmInitAdapter failed! (0x11:0x22:333)"}, alert: "GPUNotStarted"},
		"a GPU falls off the bus":        {later: gpu(0, "fault * 15", gpu(1, "recovery 2", "links_down 2")), log: []string{xid("79, x")}, alert: "GPUDown", says: []string{"GPU 0 (00000000:3B:00.0): ", "(lost) after Xid 79"}},
		"memory fails for good": {
			later: gpu(0, "ecc_uncorrected_volatile 2", "remap_failed 1", "remap_pending 1", "recovery 1"),
			log:   []string{xid("48, x"), xid("64, x"), xid("95, x")}, alert: "GPURowRemapFailed",
		},
		"eight GPUs fail together": {later: onAll("remap_failed 1"), alert: "GPURowRemapFailed",
			says: []string{"GPU 0 (00000000:3B:00.0): ", "\nGPU 7 (00000000:42:00.0): the same.\nNext step: drain"}},
		"too many pages are retired":           {always: gpu(0, "retired_single_bit 60", "retired_double_bit 0"), alert: "GPUTooManyRetiredPages", says: []string{"GPU 0 ("}},
		"memory cannot be repaired":            {always: gpu(0, "unrepairable 1"), alert: "GPUMemoryUnrepairable", says: []string{"GPU 0 (", "On it: pod ml/train."}},
		"a bank has no spare rows":             {always: gpu(0, "spare_rows_none 1"), alert: "GPUSpareRowsExhausted"},
		"the infoROM is corrupt":               {always: gpu(0, "inforom_valid 0"), alert: "GPUInfoROMCorrupt"},
		"a route of the fabric is bad":         {always: gpu(0, "fabric_health 410", "fabric_summary 2"), alert: "GPUFabricDegraded"},
		"a link has bit errors":                {always: gpu(0, "link_ber 523"), alert: "GPUNVLinkErrors"},
		"a warning beside a link that is down": {later: gpu(0, "recovery 3", "links_down 2"), alert: "GPUNVLinkDown"},
		"an RDMA adapter fails": {log: []string{"mlx5_core 0000:1a:00.0: poll_health:835:(pid 0): device's health compromised - reached miss count"},
			alert: "GPURDMAAdapterFailed", says: []string{"mlx5_0"}},
		"a link goes down, with sums per GPU": {later: gpu(0, "links_down 2"), args: []string{sumsPerGPU}, alert: "GPUNVLinkDown"},
		"a host has no verdict": {log: []string{xid("48, x")}, args: []string{"--no-collector.health"}, alert: "GPUHardwareXid",
			says: []string{"GPU 0 (00000000:3B:00.0): the kernel log has Xid 48.\nNext step: see the runbook."}},
	}
}

// serve runs the binary before and after the fault, and returns the address that serves its last metrics.
func (c faultCase) serve(t *testing.T) string {
	running := gpu(0, "process compute 100 1024")
	h := newHost(t, rig.H100s(8), running, c.always)
	h.Binary = plain
	h.Start(rig.Process{PID: 100, Name: "python", Cgroup: h.Add(rig.NewPod(1, "ml", "train", "main"))})
	const adapter = "sys/class/infiniband/mlx5_0/"
	h.Link(adapter+"device", "../../../bus/pci/devices/0000:1a:00.0")
	h.Write(adapter+"ports/1/link_layer", "InfiniBand\n")
	h.Write(adapter+"ports/1/rate", "400 Gb/sec (4X NDR)\n")
	h.Write(adapter+"ports/1/state", "4: ACTIVE\n")
	h.run(0, c.args...)

	var log string
	for i, line := range c.log {
		log += fmt.Sprintf("4,%d,1000,-;%s\n", i, line)
	}
	h.Write("dev/kmsg", log)
	h.Scenario(rig.H100s(8), running, c.always, c.later)
	h.finish(h.Command(c.args...))

	// Without its time the file never goes stale, however slow the test is.
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(h.Text())), func(line string) bool {
		return strings.HasPrefix(line, "gpu_textfile_last_run")
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintln(w, strings.Join(lines, ""))
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// TestSystemFaultsPageOnce gives Prometheus what the binary really publishes after each fault.
func TestSystemFaultsPageOnce(t *testing.T) {
	t.Parallel()
	cases := faultCases()
	var targets []target
	for name, c := range cases {
		targets = append(targets, newTarget(c.serve(t), "node", name, "exporter"))
	}
	p := startFastPrometheus(t, "2s", targets...)
	p.await("count(nvidia_up)", fmt.Sprint("= ", len(cases)))
	p.waitMinutes(3) // the longest wait of a critical alert is 2
	p.await(`ALERTS{alertstate="pending", severity="critical"}`, "")

	alerts := p.alerts()
	for name, c := range cases {
		var fired []string
		for _, a := range alerts {
			if a.Labels["instance"] != name {
				continue
			}
			fired = append(fired, a.Labels["alertname"])
			t.Logf("%s\n%s", a.Annotations["summary"], a.Annotations["description"])
			contains(t, a.Annotations["description"], append(c.says, "Next step: ")...)
			contains(t, a.Annotations["runbook_url"], "runbook.md#"+a.Labels["problem"])
		}
		same(t, name+": "+c.alert, name+": "+strings.Join(fired, " "))
	}
}

func TestSystemAlertmanagerRoutesAsTheManualSays(t *testing.T) {
	config := t.TempDir() + "/alertmanager.yml"
	receivers := "receivers: [{name: default}, {name: on-call}, {name: owners}, {name: tickets}]\n"
	rig.WriteFile(config, codeBlock("prometheus.md", "on-call")+receivers)
	for labels, want := range map[string]string{
		"alertname=GPUDown severity=critical":                          "on-call",
		"alertname=GPUCollectorDown severity=critical":                 "on-call",
		"alertname=GPURowRemapPending severity=warning":                "tickets",
		"alertname=GPUWorkloadStalled severity=warning workload=train": "owners",
		"alertname=GPUIdleButHeld severity=info workload=train":        "owners",
		"alertname=KubeNodeNotReady severity=critical":                 "default",
	} {
		args := append([]string{"config", "routes", "test", "--config.file=" + config}, strings.Fields(labels)...)
		same(t, labels+": "+want, labels+": "+rig.Output(".", prepared(t, "E2E_AMTOOL"), args...))
	}
}
