//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/fold/health"
)

func TestSystemRules(t *testing.T) {
	contains(t, succeeds(t, prepared(t, "E2E_PROMETHEUS")+"/promtool", "test", "rules", "testdata/rules/alerts.yml", "testdata/rules/health.yml", "testdata/rules/records.yml"), "SUCCESS")

	tests := rig.ReadFile(rig.Repo("testdata/rules/alerts.yml")) + rig.ReadFile(rig.Repo("testdata/rules/health.yml"))
	alerts := matches(`- alert: (\w+)`, rig.ReadFile(rig.Repo("packaging/prometheus/alerts.yml")))
	same(t, 22, len(alerts))
	for _, alert := range alerts {
		if !regexp.MustCompile(`(?s)- alertname: ` + alert + `\n.*- \{alertname: ` + alert + `,`).MatchString(tests) {
			t.Errorf("no test fires and then clears %s", alert)
		}
		contains(t, rig.ReadFile(rig.Repo("docs/alerts.md")), "`"+alert+"`")
	}
	for _, problem := range health.Names() {
		contains(t, tests, `problem="`+problem+`"`)
		contains(t, rig.ReadFile(rig.Repo("docs/alerts.md")), "| `"+problem+"`")
	}
	for _, query := range documentedQueries() {
		if strings.Contains(query, "kwh") || strings.Contains(query, "3.6e6") {
			contains(t, rig.ReadFile(rig.Repo("testdata/rules/records.yml")), query) // with a 30 s job, scraped once a minute
		}
	}
}

// documentedQueries returns the lines of the docs' promql blocks. An indented one continues the last.
func documentedQueries() (queries []string) {
	for _, page := range append(rig.Get(filepath.Glob(rig.Repo("docs/*.md"))), rig.Repo("README.md")) {
		blocks := strings.Join(matches("(?s)```promql\n(.*?)```", rig.ReadFile(page)), "")
		queries = append(queries, matches(`(?m)^([^#\n].*)$`, strings.ReplaceAll(blocks, "\n ", " "))...)
	}
	return queries
}

func TestSystemMetricsPassPromtool(t *testing.T) {
	h := newHost(t, allCards(), gpu(0, "slowdown 92", "retired_single_bit 1", "retired_pending 0"), rig.Card("h100", 4), "fault * 15")
	h.run(3)
	sleeper := newHost(t, rig.H100s(1))
	const slot = "sys/bus/pci/devices/0000:3b:00.0/"
	for file, text := range map[string]string{"class": "0x030200", "vendor": "0x10de", "power/control": "auto", "power/runtime_status": "suspended"} {
		sleeper.Write(slot+file, text+"\n")
	}
	sleeper.Link(slot+"driver", "../../drivers/nvidia")
	sleeper.run(0, "--backend.let-sleep")
	unchecked, refused := matches("(?m)^\\| `([a-z]\\w+)`", collector.Catalogue()), map[string]bool{}
	for _, text := range []string{h.Text(), sleeper.Text(), succeeds(t, plain, "--backend=demo", "--collector.profiling")} {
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

// dashboardQueries returns the queries of all panels and variables.
func dashboardQueries(t *testing.T) (queries []string) {
	var board struct {
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
		Templating struct {
			List []struct{ Type, Query string }
		}
	}
	rig.Must(json.Unmarshal([]byte(rig.ReadFile(rig.Repo("packaging/grafana/dashboard.json"))), &board))
	for _, panel := range board.Panels {
		if !slices.Contains([]string{"row", "stat", "timeseries", "table", "heatmap"}, panel.Type) || (panel.Type == "row") != (len(panel.Targets) == 0) {
			t.Errorf("%q is no stock panel with a query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, target.Expr)
		}
	}
	for _, variable := range board.Templating.List {
		queries = append(queries, matches(`^label_values\((.*), \w+\)$`, variable.Query)...)
	}
	return queries
}

func TestSystemPrometheusAnswersEveryQuery(t *testing.T) {
	t.Parallel()
	dir, out, address := t.TempDir(), t.TempDir(), freeAddress()
	startProcess(t, exec.Command(plain, "--backend=demo", "--collector.profiling", "--interval=1s", "--state.directory="+dir, "--output.directory="+out))
	exporter, _ := startExporter(t, out)
	rig.WriteFile(dir+"/prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 5s, evaluation_interval: 5s}
rule_files: [%q]
scrape_configs: [{job_name: node, static_configs: [{targets: [%q]}]}]`, rig.Repo("packaging/prometheus/*.yml"), exporter))
	startProcess(t, exec.Command(prepared(t, "E2E_PROMETHEUS")+"/prometheus",
		"--config.file="+dir+"/prometheus.yml", "--storage.tsdb.path="+dir+"/data", "--web.listen-address="+address))
	awaitStatus(t, http.DefaultClient, "http://"+address+"/-/ready", http.StatusOK)

	variables := strings.NewReplacer("$instance", exporter, "$namespace", "ml", "$pod", "train-resnet-0", "$__rate_interval", "1m", "$__range", "1h", "$price", "0.25")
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
	for _, queries := range [][]string{dashboardQueries(t), documentedQueries(), records, established} {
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
