//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v2"

	"gpu-textfile-collector/e2e/rig"
)

// A manifest is an object that the chart renders.
type manifest struct {
	Kind string
	Spec map[string]any
}

func helmTemplate(t *testing.T, args ...string) *exec.Cmd {
	return exec.Command(prepared(t, "E2E_HELM"), append([]string{"template", "gpus", rig.Repo("packaging/chart"), "--namespace=monitoring"}, args...)...)
}

func renderChart(t *testing.T, args ...string) (manifests []manifest) {
	cmd := helmTemplate(t, args...)
	decoder := yaml.NewDecoder(strings.NewReader(rig.Output(".", cmd.Path, cmd.Args[1:]...)))
	for {
		var m manifest
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			return manifests
		}
		rig.Must(err)
		manifests = append(manifests, m)
	}
}

// staticPod returns the DaemonSet's pod, as a kubelet without an API server or a pod network takes it.
func staticPod(t *testing.T, args ...string) string {
	pod := renderChart(t, append(args, `--set=hostNetwork=true,interval=2s,nodeSelector.kubernetes\.io/os=linux`,
		"--set=env[0].name=FAKE_GPU_SCENARIO,env[0].value=/host/etc/fake-gpu-scenario")...)[0].Spec["template"].(map[any]any)
	metadata := pod["metadata"].(map[any]any)
	pod["apiVersion"], pod["kind"], metadata["name"], metadata["namespace"] = "v1", "Pod", "collector", "monitoring"
	return string(rig.Get(yaml.Marshal(pod)))
}

func podMonitorEndpoint(t *testing.T, args ...string) map[any]any {
	monitor := renderChart(t, append(args, "--set=podMonitor.enabled=true")...)[1]
	return monitor.Spec["podMetricsEndpoints"].([]any)[0].(map[any]any)
}

// scrapeJob is what the Prometheus Operator makes of a monitor's endpoint, for one pod on node-7.
func scrapeJob(name, address string, endpoint map[any]any) map[string]any {
	convert := func(relabelings any) (converted []any) {
		spelling := strings.NewReplacer("sourceLabels", "source_labels", "targetLabel", "target_label")
		rig.Must(yaml.Unmarshal([]byte(spelling.Replace(string(rig.Get(yaml.Marshal(relabelings))))), &converted))
		return converted
	}
	return map[string]any{
		"job_name":               name,
		"honor_labels":           endpoint["honorLabels"] == true,
		"relabel_configs":        convert(endpoint["relabelings"]),
		"metric_relabel_configs": convert(endpoint["metricRelabelings"]),
		"static_configs": []any{map[string]any{"targets": []string{address}, "labels": map[string]string{
			"namespace": "monitoring", "pod": "collector-x7k2p", "container": "collector", "__meta_kubernetes_pod_node_name": "node-7",
		}}},
	}
}

func imageArchive(t *testing.T) string {
	found := rig.Get(filepath.Glob(rig.Repo("build/e2e/image/*.oci.tar")))
	if len(found) != 1 {
		t.Fatalf("build/e2e/image has %d images; run make e2e", len(found))
	}
	return found[0]
}

func TestSystemChartUnderKubelet(t *testing.T) {
	share := fillKubeletShare(t, "chart.sh")
	rig.Must(os.WriteFile(share+"/image.tar", rig.Get(os.ReadFile(imageArchive(t))), 0o644))
	rig.WriteFile(share+"/counters.csv", "\uFEFF# Ours\r\nDCGM_FI_DEV_GPU_TEMP, gauge, \"Hot\", or not\r\n")
	rig.WriteFile(share+"/http.yaml", staticPod(t, "--set=dcgmExporter.enabled=true", "--set-file=dcgmExporter.counters="+share+"/counters.csv"))
	rig.WriteFile(share+"/textfile.yaml", staticPod(t, "--set=privileged=false,textfileDirectory=/var/lib/prometheus/node-exporter"))
	runVM(t, share)
}

func TestSystemARM64ImageRunsOnItsOwnLibraries(t *testing.T) {
	root := t.TempDir()
	blob := func(digest string) string { return "blobs/" + strings.Replace(digest, ":", "/", 1) }
	type descriptor struct {
		Digest   string
		Platform struct{ Architecture string }
	}
	read := func(name string) (file struct{ Manifests, Layers []descriptor }) {
		rig.Must(json.Unmarshal([]byte(rig.Output(".", "tar", "-xOf", imageArchive(t), name)), &file))
		return file
	}
	for _, m := range read(blob(read("index.json").Manifests[0].Digest)).Manifests {
		if m.Platform.Architecture == "arm64" {
			rig.Output(root, "sh", "-c", `tar -xOf "$0" "$1" | tar -xz`, imageArchive(t), blob(read(blob(m.Digest)).Layers[0].Digest))
		}
	}
	contains(t, rig.Output(root, "sh", "-c", `qemu-aarch64 -L "$PWD" usr/bin/gpu-textfile-collector --version 2>&1`), "linux/arm64")
}

func TestSystemChartRenders(t *testing.T) {
	succeeds(t, prepared(t, "E2E_HELM"), "lint", "--strict", "packaging/chart")

	var kinds []string
	all := renderChart(t, "--set=podMonitor.enabled=true,prometheusRule.enabled=true")
	for _, m := range all {
		kinds = append(kinds, m.Kind)
	}
	same(t, []string{"DaemonSet", "PodMonitor", "PrometheusRule", "PrometheusRule"}, kinds)
	same(t, all[0].Spec["selector"], all[1].Spec["selector"])
	for i, file := range []string{"alerts.yml", "records.yml"} {
		var rules map[string]any
		rig.Must(yaml.Unmarshal([]byte(strings.TrimSpace(rig.ReadFile(rig.Repo("packaging/prometheus", file)))), &rules))
		same(t, rules, all[2+i].Spec)
	}

	same(t, 1, len(renderChart(t)))
	contains(t, staticPod(t, "--set=keepOpenWhileBusy=true"), "--backend.keep-open-while-busy")
	pod := staticPod(t)
	contains(t, pod, "automountServiceAccountToken: false", "readOnlyRootFilesystem: true")
	same(t, nil, matches(`(nvidia.com/\S+:|serviceAccountName)`, pod))

	for values, want := range map[string]string{
		"podmonitor.enabled=true": "podmonitor",
		"prometheusRule.enabled=true,prometheusRule.disabled={GPUDwon}": "no alert or group is named GPUDwon",
		"prometheusRule.runbookURL=wiki":                                "runbookURL",
		"image.digest=abc":                                              "digest",
		"networkPolicy.enabled=true,hostNetwork=true":                   "exclude each other",
		"networkPolicy.enabled=true,networkPolicy.from=null":            "networkPolicy.from is empty",
		"interval=10":             "interval",
		"textfileDirectory=here":  "textfileDirectory",
		"dcgmExporter.counters=x": "needs dcgmExporter.enabled=true",
		"podMonitor.enabled=true,textfileDirectory=/metrics": "exclude each other",
	} {
		out, err := helmTemplate(t, "--set="+values).CombinedOutput()
		same(t, 1, exitCode(err))
		contains(t, string(out), want)
	}
}

func TestSystemChartLeavesOutAlertsAndLinksTheRunbook(t *testing.T) {
	spec := renderChart(t, "--set=prometheusRule.enabled=true,prometheusRule.disabled={GPUIdleButHeld,gpu-processes}",
		"--set=prometheusRule.runbookURL=https://wiki.example.com/gpus")[1].Spec
	rules := string(rig.Get(yaml.Marshal(spec)))

	want := slices.DeleteFunc(matches(`- alert: (\w+)`, alertRules()), func(name string) bool {
		return slices.Contains([]string{"GPUIdleButHeld", "HighProcessPower", "LowGPUUtilization", "ProcessStuckHighPower"}, name)
	})
	same(t, want, matches(`- alert: (\w+)`, rules))
	same(t, matches(`- record: (\S+)`, alertRules()), matches(`record: (\S+)`, rules))
	same(t, len(want), strings.Count(rules, "runbook_url: https://wiki.example.com/gpus#"))
	contains(t, rules, "gpus#gpumetricsstale", "gpus#{{ $labels.problem }}")

	file := t.TempDir() + "/rules.yml"
	rig.WriteFile(file, rules)
	succeeds(t, prepared(t, "E2E_PROMETHEUS")+"/promtool", "check", "rules", file)
}
