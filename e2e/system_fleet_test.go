//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"gpu-textfile-collector/e2e/rig"
)

// fastMinute is how long a minute of the rules lasts in a fastPrometheus.
const fastMinute = 2 * time.Second

// A fastPrometheus is a real one, with the shipped rules and every duration in them shortened.
type fastPrometheus struct {
	t            *testing.T
	dir, address string
}

// A target is an entry of Prometheus's file discovery.
type target struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// newTarget returns a target with the labels that kube-prometheus-stack gives a pod.
func newTarget(address, job, instance, pod string) target {
	return target{[]string{address}, map[string]string{
		"job": job, "instance": instance, "pod": pod,
		"namespace": "monitoring", "container": "exporter", "service": "exporter", "endpoint": "http-metrics",
	}}
}

func shortenDurations(rules string) string {
	duration := regexp.MustCompile(`(\[|offset |for: |interval: )(\d+[smhd])\b`)
	return duration.ReplaceAllStringFunc(rules, func(match string) string {
		parts := duration.FindStringSubmatch(match)
		minutes := time.Duration(rig.Get(model.ParseDuration(parts[2]))).Minutes()
		return fmt.Sprintf("%s%.0fms", parts[1], minutes*float64(fastMinute.Milliseconds()))
	})
}

func startFastPrometheus(t *testing.T, scrapeInterval string, targets ...target) *fastPrometheus {
	p := &fastPrometheus{t: t, dir: t.TempDir()}
	for _, file := range []string{"alerts.yml", "records.yml"} {
		rig.WriteFile(p.dir+"/rules/"+file, shortenDurations(rig.ReadFile(rig.Repo("packaging/prometheus", file))))
	}
	p.setTargets(targets...)
	p.address = startPrometheus(t, p.dir, fmt.Sprintf(`
global: {scrape_interval: %s, evaluation_interval: 1s}
rule_files: [rules/*.yml]
scrape_configs: [{job_name: all, file_sd_configs: [{files: [targets.json]}]}]`, scrapeInterval))
	return p
}

func (p *fastPrometheus) setTargets(targets ...target) {
	rig.WriteFile(p.dir+"/new", string(rig.Get(json.Marshal(targets))))
	rig.Must(os.Rename(p.dir+"/new", p.dir+"/targets.json"))
}

// await returns once a query has the answer.
func (p *fastPrometheus) await(query, want string) {
	p.t.Helper()
	deadline := time.Now().Add(2 * patience)
	for {
		got := answer(p.t, p.address, query)
		if got == want {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("%s\n got %s\nwant %s", query, got, want)
		}
		time.Sleep(250 * time.Millisecond)
	}
}

// waitMinutes returns once the rules have been evaluated for that many of their minutes.
func (p *fastPrometheus) waitMinutes(minutes int) {
	p.t.Helper()
	end := time.Now().Add(time.Duration(minutes) * fastMinute)
	p.await(fmt.Sprintf("max(timestamp(instance:gpu_metrics:expected)) > bool %d", end.Unix()), "= 1")
}

type alert struct {
	Labels, Annotations map[string]string
	ActiveAt            time.Time
}

// alerts returns those that are pending or firing.
func (p *fastPrometheus) alerts() []alert {
	var reply struct{ Data struct{ Alerts []alert } }
	body := awaitStatus(p.t, http.DefaultClient, "http://"+p.address+"/api/v1/alerts", http.StatusOK)
	rig.Must(json.Unmarshal([]byte(body), &reply))
	return reply.Data.Alerts
}

// activeSince returns when an alert last began.
func (p *fastPrometheus) activeSince(name string) time.Time {
	p.t.Helper()
	alerts := p.alerts()
	i := slices.IndexFunc(alerts, func(a alert) bool { return a.Labels["alertname"] == name })
	if i < 0 {
		p.t.Fatalf("%s is not among %v", name, alerts)
	}
	return alerts[i].ActiveAt
}

// runExporter starts a node_exporter that the test can stop, and start again at the same address.
func runExporter(t *testing.T, address, dir string) (stop func()) {
	process := startProcess(t, exec.Command(nodeExporter(), "--web.listen-address="+address,
		"--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory="+dir))
	return func() {
		rig.Must(process.Process.Kill())
		_ = process.wait()
	}
}

// The fixtures in testdata/rules assume when Prometheus marks series as stale. This test does not.
func TestSystemRulesSurviveLifeInACluster(t *testing.T) {
	healthy := usageHost(t)
	healthy.Binary = plain
	healthy.burn(0)
	healthy.burn(1_000_000)

	faulty := newHost(t, rig.H100s(1))
	faulty.Binary = plain
	faulty.Write("dev/kmsg", "4,0,1000,-;NVRM: Xid (PCI:0000:3b:00): 48, x\n")
	startProcess(t, faulty.Command("--interval=1s"))

	charted := newHost(t, rig.H100s(2), gpu(1, "fault * 15"))
	charted.Binary = plain
	chartAddress := freeAddress()
	chartPod := startProcess(t, charted.Command("--interval=1s", "--web.listen-address="+chartAddress))

	healthyAddress := freeAddress()
	faultyAddress := freeAddress()
	stopHealthy := runExporter(t, healthyAddress, healthy.Out)
	stopFaulty := runExporter(t, faultyAddress, faulty.Out)
	targets := func(pod string) []target {
		return []target{
			newTarget(healthyAddress, "node", "healthy", pod),
			newTarget(faultyAddress, "node", "faulty", pod),
			newTarget(chartAddress, "chart", "charted", "collector"),
		}
	}
	p := startFastPrometheus(t, "1s", targets("old")...)

	const billed = `round(sum(sum_over_time(tenant:gpu_kwh:increase1m[1h])) * 3.6e6)`
	// GPUMetricsStale goes by real time, and only this test runs the healthy host's cycles.
	const paged = `group by (alertname, instance) (present_over_time(ALERTS{alertstate="firing", instance!="", alertname!="GPUMetricsStale"}[1h]))`
	p.await(billed, "= 0")
	p.await(paged, "GPUDown charted = 1; GPUHardwareXid faulty = 1")
	downSince := p.activeSince("GPUDown")
	xidSince := p.activeSince("GPUHardwareXid")

	t.Log("the chart's collector dies, and the exporters' pods are replaced")
	rig.Must(chartPod.Process.Kill())
	p.setTargets(targets("new")...)
	p.await(`count by (pod) (nvidia_up)`, "new = 2")
	healthy.burn(1_000_100)
	p.await(billed, "= 100")

	t.Log("scrapes fail")
	stopHealthy()
	stopFaulty()
	healthy.burn(1_000_300)
	p.await(`count(up == 0)`, "= 3")
	p.waitMinutes(5)
	stopHealthy = runExporter(t, healthyAddress, healthy.Out)
	runExporter(t, faultyAddress, faulty.Out)
	p.await(billed, "= 300")

	t.Log("a host reboots, and its old file is served first")
	stopHealthy()
	p.await(`count(up == 0)`, "= 2")
	runExporter(t, healthyAddress, healthy.Out)
	p.await(`count(up == 0)`, "= 1")
	healthy.rebootAs("second-boot")
	healthy.Write("proc/stat", fmt.Sprintf("btime %d\n", rig.BootTime+1000))
	healthy.burn(0)
	healthy.burn(50)
	p.await(billed, "= 350")

	p.await(paged, "GPUCollectorDown charted = 1; GPUDown charted = 1; GPUHardwareXid faulty = 1")
	p.waitMinutes(2)
	p.await(billed, "= 350")
	same(t, downSince, p.activeSince("GPUDown"))
	same(t, xidSince, p.activeSince("GPUHardwareXid"))
}
