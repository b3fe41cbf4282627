//go:build e2e

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/e2e/rig"
)

// ruleFixtures returns the files with promtool's tests.
func ruleFixtures() []string { return rig.Get(filepath.Glob(rig.Repo("testdata/rules/*.yml"))) }

// testRules has promtool run tests whose rule files are relative to dir.
func testRules(t *testing.T, dir, tests string) {
	t.Helper()
	rig.WriteFile(dir+"/tests.yml", tests)
	contains(t, succeeds(t, prepared(t, "E2E_PROMETHEUS")+"/promtool", "test", "rules", dir+"/tests.yml"), "SUCCESS")
}

// startPrometheus runs a real Prometheus with its configuration and data in dir, and returns its address.
func startPrometheus(t *testing.T, dir, config string) string {
	address := freeAddress()
	rig.WriteFile(dir+"/prometheus.yml", config)
	startProcess(t, exec.Command(prepared(t, "E2E_PROMETHEUS")+"/prometheus",
		"--config.file="+dir+"/prometheus.yml", "--storage.tsdb.path="+dir+"/data", "--web.listen-address="+address))
	awaitStatus(t, http.DefaultClient, "http://"+address+"/-/ready", http.StatusOK)
	return address
}

func TestSystemRules(t *testing.T) {
	t.Parallel()
	contains(t, succeeds(t, prepared(t, "E2E_PROMETHEUS")+"/promtool", append([]string{"test", "rules"}, ruleFixtures()...)...), "SUCCESS")

	for _, query := range documentedQueries() {
		if strings.Contains(query, "kwh") || strings.Contains(query, "3.6e6") {
			contains(t, rig.ReadFile(rig.Repo("testdata/rules/records.yml")), query) // with a 30 s job, scraped once a minute
		}
	}
}

// documentedQueries returns the lines of the docs' promql blocks. An indented one continues the last.
// A final "> 0" is cut off, since the demo host need not have the trouble that it looks for.
func documentedQueries() (queries []string) {
	for _, page := range append(rig.Get(filepath.Glob(rig.Repo("docs/*.md"))), rig.Repo("README.md")) {
		blocks := strings.Join(matches("(?s)```promql\n(.*?)```", rig.ReadFile(page)), "")
		queries = append(queries, matches(`(?m)^([^#\n].*?)(?: > 0)?$`, strings.ReplaceAll(blocks, "\n ", " "))...)
	}
	return queries
}

func TestSystemMetricsPassPromtool(t *testing.T) {
	h := newHost(t, allCards(), gpu(0, "slowdown 92", "retired_single_bit 1", "retired_pending 0"), rig.Card("h100", 4), "fault * 15",
		rig.Card("h100", 5), "fabric_health 170", "fabric_summary 1", "link_ber 4095")
	h.run(3)
	sleeper := newHost(t, rig.H100s(1))
	const slot = "sys/bus/pci/devices/0000:3b:00.0/"
	for file, text := range map[string]string{"class": "0x030200", "vendor": "0x10de", "power/control": "auto", "power/runtime_status": "suspended"} {
		sleeper.Write(slot+file, text+"\n")
	}
	sleeper.Link(slot+"driver", "../../drivers/nvidia")
	sleeper.run(0, "--backend.let-sleep")
	unchecked, refused := matches("(?m)^\\| `([a-z]\\w+)`", collector.Catalogue()), map[string]bool{}
	for _, text := range []string{h.Text(), sleeper.Text(), succeeds(t, plain, "--backend=demo", "--collector.profiling", "--collector.nvlink.detail=gpu")} {
		unchecked = slices.DeleteFunc(unchecked, func(name string) bool { return strings.Contains(text, "# TYPE "+name+" ") })
		cmd := exec.Command(prepared(t, "E2E_PROMETHEUS")+"/promtool", "check", "metrics")
		cmd.Stdin = strings.NewReader(text)
		out, _ := cmd.CombinedOutput()
		for _, name := range matches(`(?m)^(\S+)`, string(out)) {
			refused[name] = true
		}
	}
	same(t, []string{}, unchecked)
	// Dashboards already use these names.
	same(t, []string{"metagpu_device_memory_total", "my_gpu_process_energy_joules", "nvidia_device_count", "nvidia_memory_total",
		"nvidia_pcie_rx_throughput_kb", "nvidia_pcie_tx_throughput_kb"}, slices.Sorted(maps.Keys(refused)))
}

func TestSystemPrometheusAnswersEveryQuery(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	out := t.TempDir()
	startProcess(t, exec.Command(plain, "--backend=demo", "--collector.profiling", "--interval=1s", "--state.directory="+dir, "--output.directory="+out))
	exporter, _ := startExporter(t, out)
	address := startPrometheus(t, dir, fmt.Sprintf(`
global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [%q]
scrape_configs: [{job_name: node, static_configs: [{targets: [%q]}]}]`, rig.Repo("packaging/prometheus/*.yml"), exporter))

	variables := dashboardVariables(exporter, "ml", "train-resnet-0")
	answered := func(query string) bool {
		query, mayBeEmpty := strings.CutPrefix(query, "? ")
		status, body := fetch(http.DefaultClient, "http://"+address+"/api/v1/query?query="+url.QueryEscape(variables.Replace(query)))
		if status != http.StatusOK {
			t.Fatalf("%s: %s", query, body)
		}
		return mayBeEmpty || strings.Count(body, `"value":`) > strings.Count(body, `"NaN"`)
	}
	records := matches(`- record: (\w+:\w+:(?:rate|increase)\w+)`, rig.ReadFile(rig.Repo("packaging/prometheus/records.yml")))
	established := matches(`(?m)^([^#\n].*)$`, rig.ReadFile(rig.Repo("testdata/rules/queries.txt")))
	var waiting []string
	for _, queries := range [][]string{dashboardQueries(), documentedQueries(), records, established} {
		if waiting = append(waiting, queries...); len(queries) == 0 {
			t.Error("a source of queries has none")
		}
	}
	t.Logf("%d queries", len(waiting))

	// The kWh rules take two minutes to give their first sample.
	for begin := time.Now(); len(waiting) > 0 && time.Since(begin) < 5*patience; time.Sleep(5 * time.Second) {
		waiting = slices.DeleteFunc(waiting, answered)
	}
	for _, query := range waiting {
		t.Errorf("no data: %s", query)
	}
	rules := awaitStatus(t, http.DefaultClient, "http://"+address+"/api/v1/rules", http.StatusOK)
	same(t, []string{"ok"}, slices.Compact(matches(`"health":"(\w+)"`, rules)))
	// The demo host has one problem, and one pod that is about to be called idle.
	alerts := awaitStatus(t, http.DefaultClient, "http://"+address+"/api/v1/alerts", http.StatusOK)
	same(t, []string{"GPURowRemapPending"}, matches(`"alertname":"(\w+)"[^}]*\},"annotations":\{[^}]*\},"state":"firing"`, alerts))
	same(t, []string{"notebook-0"}, matches(`"alertname":"GPUIdleButHeld"[^}]*"workload":"([^"]*)"`, alerts))
}
