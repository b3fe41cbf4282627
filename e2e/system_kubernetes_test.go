//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"go.yaml.in/yaml/v2"

	"gpu-textfile-collector/e2e/rig"
)

func kubernetesRecipe(text string) string { return codeBlock("kubernetes.md", text) }

func TestSystemKubernetesGuide(t *testing.T) {
	t.Parallel()
	c := startControlPlane(t)
	c.run("kubectl create namespace monitoring")
	c.addOperatorKind("PodMonitor")
	c.addOperatorKind("PrometheusRule")
	c.addNode("cpu", "")
	c.addNode("gpu-1", `nvidia.com/gpu.present: "true"`)
	c.addNode("gpu-2", `nvidia.com/gpu.present: "true", nvidia.com/gpu.deploy.client: "true"`)

	checkChartLifecycle(t, c)
	c.apply(kubernetesRecipe("gpu-chargeback"))
	checkCordonRecipes(t, c)
}

func checkChartLifecycle(t *testing.T, c *controlPlane) {
	const (
		upgrade     = "helm upgrade gpu-textfile-collector packaging/chart --namespace monitoring --reuse-values "
		clientLabel = "kubectl label --overwrite node gpu-2 nvidia.com/gpu.deploy.client="
	)

	t.Log("an upgrade from 0.2.0, whose values lack all the new ones")
	c.run("mkdir released && git -C " + rig.Repo() + " archive b9dfac2 packaging | tar -x -C released")
	c.run("helm install gpu-textfile-collector released/packaging/chart --namespace monitoring --set podMonitor.enabled=true,prometheusRule.enabled=true")
	c.run(upgrade)
	c.await("kubectl -n monitoring get podmonitors -o jsonpath='{..honorLabels}'", "true")

	t.Log("the guide's values")
	rig.WriteFile(c.dir+"/gpus.yaml", kubernetesRecipe("updateStrategy"))
	c.run(kubernetesRecipe("helm upgrade --install"))
	c.await("kubectl -n monitoring get podmonitors,prometheusrules -l release=kube-prometheus-stack -o jsonpath='{.items[*].kind}'",
		"PodMonitor", "PrometheusRule", "PrometheusRule")
	c.await("kubectl -n monitoring get daemonsets -o jsonpath='{..maxUnavailable}'", "10%")
	same(t, rig.ReadFile(rig.Repo("packaging/grafana/dashboard.json")),
		c.run("kubectl -n monitoring get configmaps -l grafana_dashboard=1 -o jsonpath='{.items[0].data.*}'"))
	c.awaitPodsOn("gpu-1", "gpu-2")

	t.Log("the GPU Operator pauses its clients")
	for _, pause := range []string{"paused-for-driver-upgrade", "paused-for-mig-change"} {
		c.run(clientLabel + pause)
		c.awaitPodsOn("gpu-1")
		c.run(clientLabel + "true")
		c.awaitPodsOn("gpu-1", "gpu-2")
	}

	t.Log("the other values")
	digest := "sha256:" + strings.Repeat("ab", 32)
	c.run(upgrade + "--set gpuOperator.waitForPod=true,serviceAccount.create=true,networkPolicy.enabled=true,image.digest=" + digest +
		` --set-json 'extraVolumes=[{"name": "extra", "emptyDir": {}}],extraVolumeMounts=[{"name": "extra", "mountPath": "/extra"}]'`)
	c.awaitPodsOn("gpu-2")
	c.await(`kubectl -n monitoring get daemonsets -o jsonpath='{..volumeMounts[?(@.name=="extra")].mountPath} {..serviceAccountName} {..containers[0].image}'`,
		"/extra", "gpu-textfile-collector", "registry.example.com/gpu-textfile-collector:1@"+digest)
	c.await("kubectl -n monitoring get networkpolicies -o jsonpath='{..ports[*].port} {..from[*].podSelector.matchLabels.*} {..policyTypes[*]}'",
		"9445", "Egress", "Ingress", "prometheus")
	c.run(clientLabel + "paused-for-driver-upgrade")
	c.awaitPodsOn()
}

func checkCordonRecipes(t *testing.T, c *controlPlane) {
	const cordoned = "kubectl get nodes --field-selector spec.unschedulable=true -o jsonpath='{.items[*].metadata.name}'"

	unfit := faultCase{later: gpu(0, "remap_failed 1")}.serve(t)
	warned := faultCase{later: gpu(0, "remap_pending 1")}.serve(t)
	targets := []target{newTarget(unfit, "chart", "gpu-1", "collector"), newTarget(warned, "chart", "gpu-2", "collector")}
	p := startFastPrometheus(t, "2s", targets...)
	const firing = `count(ALERTS{alertstate="firing", problem!=""})`
	p.await(firing, "= 2")
	byAlerts := "PROMETHEUS=http://" + p.address + "\n" + kubernetesRecipe("$PROMETHEUS")
	c.run(byAlerts)
	c.await(cordoned, "gpu-1")

	t.Log("six unfit nodes are too many")
	c.run("kubectl uncordon gpu-1")
	for n := range 5 {
		targets = append(targets, newTarget(unfit, "chart", fmt.Sprint("other-", n), "collector"))
	}
	p.setTargets(targets...)
	p.await(firing, "= 7")
	c.run(byAlerts)
	c.await(cordoned)

	for node, status := range map[string]string{"gpu-1": "False", "gpu-2": "True", "cpu": "Unknown"} {
		c.run(fmt.Sprintf(`kubectl patch node %s --subresource=status -p '{"status": {"conditions": [{"type": "GPUUnfit", "status": %q}]}}'`, node, status))
	}
	c.run(kubernetesRecipe("GPUUnfit"))
	c.await(cordoned, "gpu-2")
}

func TestSystemChargebackRecipe(t *testing.T) {
	t.Parallel()
	var recipe manifest
	rig.Must(yaml.Unmarshal([]byte(kubernetesRecipe("gpu-chargeback")), &recipe))
	dir := t.TempDir()
	rig.WriteFile(dir+"/rules.yml", string(rig.Get(yaml.Marshal(recipe.Spec))))
	testRules(t, dir, rig.ReadFile(rig.Repo("testdata/rules/chargeback.yml.in")))
}

// An autoscaler that selects the wrong labels reads 0, so each documented setting must give what it promises.
func TestSystemScrapeRecipesKeepTheOwnersLabels(t *testing.T) {
	t.Parallel()
	h := hostForConsumers(t)
	h.Binary = plain
	served := freeAddress()
	startProcess(t, h.Command(standIn, "--interval=1s", "--web.listen-address="+served))
	exporter, _ := startExporter(t, h.Out)

	var stack struct {
		Exporter struct {
			Prometheus struct{ Monitor map[any]any }
		} `yaml:"prometheus-node-exporter"`
	}
	rig.Must(yaml.Unmarshal([]byte(kubernetesRecipe("prometheus-node-exporter:")), &stack))
	monitor := stack.Exporter.Prometheus.Monitor
	both := t.TempDir() + "/both.yaml"
	rig.WriteFile(both, string(rig.Get(yaml.Marshal(map[string]any{"podMonitor": monitor}))))

	const unhonoured = "--set=podMonitor.honorLabels=false"
	address := startPrometheus(t, t.TempDir(), string(rig.Get(yaml.Marshal(map[string]any{
		"global": map[string]string{"scrape_interval": "2s"},
		"scrape_configs": []any{
			scrapeJob("default", served, podMonitorEndpoint(t)),
			scrapeJob("unhonoured", served, podMonitorEndpoint(t, unhonoured)),
			scrapeJob("both", served, podMonitorEndpoint(t, unhonoured, "--values="+both)),
			scrapeJob("renamed", served, podMonitorEndpoint(t, `--set-json=podMonitor.relabelings=[{"targetLabel": "job", "replacement": "nvidia-dcgm-exporter"}]`)),
			scrapeJob("stack", exporter, monitor),
		},
	}))))
	eventually(t, "all jobs' series", func() bool { return answer(t, address, `count(count by (job) (DCGM_FI_DEV_GPU_UTIL))`) == "= 5" })

	for query, want := range map[string]string{
		`sum by (job) (DCGM_FI_DEV_GPU_UTIL{namespace="ml", pod="train", container="main"})`:                            "both = 90; default = 90; nvidia-dcgm-exporter = 90; stack = 90",
		`sum by (job) (DCGM_FI_DEV_GPU_UTIL{exported_namespace="ml", exported_pod="train", exported_container="main"})`: "both = 90; stack = 90; unhonoured = 90",
		// Only one setting makes the exporter's pod seem to hold a GPU.
		`group by (job) (DCGM_FI_DEV_GPU_UTIL{namespace="monitoring"})`: "unhonoured = 1",
		`group by (job, namespace) (node_textfile_scrape_error)`:        "stack monitoring = 1",
	} {
		same(t, query+": "+want, query+": "+answer(t, address, query))
	}
}
