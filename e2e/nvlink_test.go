package e2e

import (
	"fmt"
	"strings"
	"testing"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/e2e/rig"
)

const sumsPerGPU = "--collector.nvlink.detail=gpu"

// In the fake driver, a link's counter is the scenario's figure plus the link's number.
func TestNVLinkSumsReplaceTheLinksAndNeverFall(t *testing.T) {
	for _, backend := range backends {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			card := rig.Card("h100", 0) + "links 3\nlink_tx_kib 10\nlink_rx_kib 20\nlink_recoveries 200\nlink_crc 300\n"
			h := newHost(t, card, "link_replays 100", rig.Card("geforce", 1))
			h.run(0, backend, sumsPerGPU).count("nvidia_nvlink_", 7).has(
				`nvidia_nvlink_links_up{minor="1"} 0`,
				`nvidia_nvlink_links_up{minor="0"} 3`,
				`nvidia_nvlink_transmit_bytes_total{minor="0",link=""} 33792`,
				`nvidia_nvlink_receive_bytes_total{minor="0",link=""} 64512`,
				`nvidia_nvlink_errors_total{link="",type="replay"} 303`,
				`nvidia_nvlink_errors_total{link="",type="recovery"} 603`,
				`nvidia_nvlink_errors_total{link="",type="crc"} 903`)
			h.checkServed()

			h.Scenario(card, "link_replays 110", "links_down 4", rig.Card("geforce", 1))
			h.run(0, backend, sumsPerGPU).has(`nvidia_nvlink_links_up{minor="0"} 2`, `nvidia_nvlink_errors_total{type="replay"} 323`)
			h.run(0, backend).lacks("nvidia_nvlink_links_up").count(`nvidia_nvlink_up{minor="0"}`, 3)
		})
	}
}

func TestNVLinkSumsAreAbsentIfAPartIsMissing(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), "link_tx_kib !999")
	h.run(0, sumsPerGPU).lacks("nvidia_nvlink_transmit_bytes_total").
		has(`nvidia_read_failed{metric="nvidia_nvlink_transmit_bytes_total"} 1`, "nvidia_nvlink_links_up 18")

	rig.WriteFile(h.Dir+"/file", "")
	h.State = h.Dir + "/file/state"
	h.run(3, sumsPerGPU).count("nvidia_nvlink_", 1).has(`gpu_textfile_collector_success{collector="nvlink"} 0`)
}

func TestNVLinkDetailDoesNotChangeTheVerdict(t *testing.T) {
	t.Parallel()
	verdict := func(flags ...string) map[string]float64 {
		h := newHost(t, rig.H100s(2), "links_down 3")
		o := h.run(0, append(flags, "--health.expected-nvlinks=18")...)
		return o.has(`nvidia_health_problem{problem="nvlink_down",minor="1"} 1`).Select("nvidia_health_").ByID()
	}
	same(t, verdict(), verdict(sumsPerGPU))
}

// An alert or a recording rule on the series of single links would go silent under the flag.
func TestNoRuleReadsTheNVLinkSeries(t *testing.T) {
	for _, file := range []string{"alerts.yml", "records.yml"} {
		same(t, nil, matches(`(nvidia_nvlink_\w+)`, rig.ReadFile(rig.Repo("packaging/prometheus", file))))
	}
}

// newTypicalNode has 8 H100s that give every health reading. Each is held by a pod with one process.
func newTypicalNode(t *testing.T) *host {
	const healthReadings = "thermal_margin 30\nfabric_health 170\nfabric_summary 1\nsram_threshold 0\nunrepairable 0\n" +
		"channel_repair 0\ntpc_repair 0\nspare_rows_none 0\ninforom_valid 1"
	h := newHost(t)
	var scenario, ids []string
	var grants []rig.Grant
	for n := range 8 {
		pod := rig.NewPod(n+1, "ml", fmt.Sprint("train-", n), "main")
		h.Start(rig.Process{PID: 100 + n, UID: 1001, Name: "python", Cgroup: h.Add(pod)})
		scenario = append(scenario, rig.Card("h100", n), healthReadings, fmt.Sprintf("process compute %d 1024", 100+n))
		ids = append(ids, rig.UUID(n))
		grants = append(grants, rig.Grant{Pod: pod, IDs: []string{rig.UUID(n)}})
	}
	h.Scenario(scenario...)
	h.Checkpoint(ids, grants...)
	return h
}

func TestSeriesPerNodeAreAsDocumented(t *testing.T) {
	t.Parallel()
	h := newTypicalNode(t)
	page := rig.ReadFile(rig.Repo("docs/prometheus.md"))
	h.run(0)
	contains(t, page, fmt.Sprintf("| **The default collectors** | **%d** |", len(h.run(0).Metrics)))
	withSums := len(h.run(0, sumsPerGPU).has(`nvidia_fabric_health_status{minor="7"} 1`).Metrics)
	contains(t, page, fmt.Sprintf("| **The same with `%s`** | **%d** |", sumsPerGPU, withSums))
	if withSums > 900 {
		t.Errorf("%d series with %s, want at most 900", withSums, sumsPerGPU)
	}

	eventually(t, "each GPU's NVLink bandwidth, which takes two cycles a second apart", func() bool {
		h.run(0, "--output.split", "--collector.profiling", standIn)
		return strings.Count(rig.ReadFile(h.Out+"/gpu_textfile_dcgm-exporter.prom"), "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL{") == 8
	})
	for _, c := range collector.All() {
		text := rig.ReadFile(h.Out + "/gpu_textfile_" + c.Name + ".prom")
		row := fmt.Sprintf("| `%s` | %d |", c.Name, len(rig.Get(rig.Parse(text))))
		if !strings.Contains(page, row) {
			t.Errorf("docs/prometheus.md lacks the row %s", row)
		}
	}
}
