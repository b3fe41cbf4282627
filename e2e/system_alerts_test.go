//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// TestSystemFaultsPageOnce gives the rules what the binary really publishes after each fault.
func TestSystemFaultsPageOnce(t *testing.T) {
	t.Parallel()
	xid := func(text string) string { return "NVRM: Xid (PCI:0000:3b:00): " + text }
	tests := "rule_files: [" + rig.Repo("packaging/prometheus/alerts.yml") + "]\ntests:\n"
	for name, c := range map[string]struct {
		// always is in the scenario from the start, and later from the second cycle on.
		always, later string
		log           []string
		alert         string
	}{
		"a healthy host":                 {},
		"a link that was always narrow":  {always: gpu(0, "pcie_width 8")},
		"a job's own faults":             {log: []string{xid("13, pid=1, name=a, x"), xid("31, pid=1, name=a, x")}},
		"an NVLink error that is minor":  {log: []string{xid("145, RLW_CTRL Nonfatal XC0 i0 Link 02")}},
		"an NVLink error that is fatal":  {log: []string{xid("145, RLW_CTRL Fatal XC0 i0 Link 02")}, alert: "GPUHardwareXid"},
		"a loose power cable":            {log: []string{xid("54, x")}, alert: "GPUHardwareXid"},
		"Xids and a request for a reset": {later: gpu(0, "recovery 1"), log: []string{xid("46, x"), xid("155, x")}, alert: "GPUHardwareXid"},
		"a switch's firmware halts":      {log: []string{"nvidia-nvswitch0: SXid (PCI:0000:c4:00.0): 26006, SOE HALT data[0] = 0x0"}, alert: "GPUHardwareXid"},
		"a request for a reset":          {later: gpu(0, "recovery 1"), alert: "GPURecoveryRequested"},
		"a request for a reboot":         {later: gpu(0, "recovery 2", gpu(1, "recovery 2")), alert: "GPURecoveryRequested"},
		"the fabric fails":               {later: gpu(0, "fabric 4", gpu(1, "fabric 4")), alert: "GPUFabricFailed"},
		"a link goes down":               {later: gpu(0, "links_down 2", gpu(1, "links_down 2")), alert: "GPUNVLinkDown"},
		"a GPU does not start":           {log: []string{"NVRM: GPU 0000:40:00.0: RmInitAdapter failed! (0x11:0x22:333)"}, alert: "GPUNotStarted"},
		"a GPU falls off the bus":        {later: gpu(0, "fault * 15", gpu(1, "recovery 2", "links_down 2")), log: []string{xid("79, x")}, alert: "GPUDown"},
		"memory fails for good": {
			later: gpu(0, "ecc_uncorrected_volatile 2", "remap_failed 1", "remap_pending 1", "recovery 1"),
			log:   []string{xid("48, x"), xid("64, x"), xid("95, x")}, alert: "GPURowRemapFailed",
		},
	} {
		h := newHost(t, rig.H100s(2), c.always)
		h.run(0)
		var log string
		for i, line := range c.log {
			log += fmt.Sprintf("4,%d,1000,-;%s\n", i, line)
		}
		h.Write("dev/kmsg", log)
		h.Scenario(rig.H100s(2), c.always, c.later)

		tests += fmt.Sprintf("- name: %q\n  interval: 1m\n  input_series:\n", name)
		for _, s := range h.finish(h.Command()).Metrics {
			tests += fmt.Sprintf("  - {series: %q, values: '%sx20'}\n", s.ID(), strconv.FormatFloat(s.Value, 'f', -1, 64))
		}
		want := ""
		if c.alert != "" {
			want = fmt.Sprintf(`{labels: '{alertname="%s"}', value: 1}`, c.alert)
		}
		// The name is in the query, which is all that promtool prints of a failure.
		tests += fmt.Sprintf("  promql_expr_test:\n  - {expr: %q, eval_time: 20m, exp_samples: [%s]}\n", "count by (alertname) (ALERTS) # "+name, want)
	}
	file := t.TempDir() + "/faults.yml"
	rig.WriteFile(file, tests)
	contains(t, succeeds(t, prepared(t, "E2E_PROMETHEUS")+"/promtool", "test", "rules", file), "SUCCESS")
}
