//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v2"

	"gpu-textfile-collector/e2e/rig"
)

// hostForConsumers has a pod at work on GPU 0, an idle pod on 1, a Slurm job on 2, a free but
// faulty GPU 3, and a pod on an instance of the partitioned GPU 4.
func hostForConsumers(t *testing.T) *host {
	h := newHost(t,
		rig.Card("h100", 0), "power_mw 600000", "utilization 90", "activity_graphics 75", "decoder 5", "process compute 100 1024",
		rig.Card("h100", 1), "power_mw 70000", "utilization 0", "activity_graphics 0",
		rig.Card("h100", 2), "power_mw 500000",
		rig.Card("h100", 3), "power_mw 80000", "temperature 91", "ecc_uncorrected_volatile 2", "remap_failed 1", "memory_used 80000", "memory_free 1080",
		rig.Card("h200-mig", 4), "power_mw 250000")
	h.Env = append(h.Env, "NODE_NAME=node-7")
	h.Write("dev/kmsg", "3,0,1000,-;NVRM: Xid (PCI:0000:3e:00): 48, pid=1, text\n")
	train, instance := rig.NewPod(1, "ml", "train", "main"), "MIG-00000000-0000-4000-8000-000400020000"
	h.Start(rig.Process{PID: 100, Name: "python", Cgroup: h.Add(train)})
	h.Checkpoint([]string{rig.UUID(0), rig.UUID(1), rig.UUID(3), instance},
		rig.Grant{Pod: train, IDs: []string{rig.UUID(0)}},
		rig.Grant{Pod: rig.NewPod(2, "lab", "notebook", "jupyter"), IDs: []string{rig.UUID(1)}},
		rig.Grant{Pod: rig.NewPod(3, "ml", "infer", "server"), IDs: []string{instance}})

	hook := h.Command("job", "start")
	hook.Env = append(hook.Env, "SLURM_JOB_ID=4711", "SLURM_JOB_USER=user1", "SLURM_JOB_ACCOUNT=physics", "SLURM_JOB_GPUS=2")
	same(t, 0, h.finish(hook).code)
	return h
}

// answer returns a query's series, each as its label values in the order of their names, and its value.
func answer(t *testing.T, prometheus, query string) string {
	var reply struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]any
			}
		}
	}
	rig.Must(json.Unmarshal([]byte(awaitStatus(t, http.DefaultClient, "http://"+prometheus+"/api/v1/query?query="+url.QueryEscape(query), http.StatusOK)), &reply))
	var series []string
	for _, r := range reply.Data.Result {
		var words []string
		for _, name := range slices.Sorted(maps.Keys(r.Metric)) {
			words = append(words, r.Metric[name])
		}
		series = append(series, strings.Join(append(words, fmt.Sprint("= ", r.Value[1])), " "))
	}
	slices.Sort(series)
	return strings.Join(series, "; ")
}

func TestSystemDCGMExportersConsumersGetTheirAnswers(t *testing.T) {
	t.Parallel()
	h, served, prometheus := hostForConsumers(t), freeAddress(), freeAddress()
	startProcess(t, h.Command(standIn, h.allCounters("4.8"), "--collector.profiling", "--interval=1s", "--web.listen-address="+served))
	exporter, _ := startExporter(t, h.Out)
	rig.WriteFile(h.Dir+"/prometheus.yml", string(rig.Get(yaml.Marshal(map[string]any{
		"global": map[string]string{"scrape_interval": "2s"},
		"scrape_configs": []any{scrapeJob("chart", served, podMonitorEndpoint(t)), map[string]any{
			"job_name": "node", "static_configs": []any{map[string]any{"targets": []string{exporter}, "labels": map[string]string{"instance": "node-7"}}},
		}},
	}))))
	startProcess(t, exec.Command(prepared(t, "E2E_PROMETHEUS")+"/prometheus",
		"--config.file="+h.Dir+"/prometheus.yml", "--storage.tsdb.path="+h.Dir+"/tsdb", "--web.listen-address="+prometheus))
	eventually(t, "both jobs' series", func() bool { return answer(t, prometheus, `count(count by (job) (DCGM_FI_DEV_GPU_TEMP))`) == "= 2" })

	const h100 = " NVIDIA H100 80GB HBM3 "
	for query, want := range map[string]string{
		// Grafana's dashboard 12239
		`count by (instance, hostname, gpu) (DCGM_FI_DEV_GPU_TEMP{JOB})`:          "0 node-7 node-7 = 1; 1 node-7 node-7 = 1; 2 node-7 node-7 = 1; 3 node-7 node-7 = 1; 4 node-7 node-7 = 4",
		`sum(DCGM_FI_DEV_POWER_USAGE{JOB, instance=~"node-7", gpu=~"0|1|2|3|4"})`: "= 1500",
		`max(DCGM_FI_DEV_SM_CLOCK{JOB, instance=~"node-7", gpu=~"0"}) * 1000000`:  "= 1980000000",
		`max(DCGM_FI_DEV_GPU_UTIL{JOB, instance=~"node-7", gpu=~"0"})`:            "= 90",
		`max(DCGM_FI_DEV_FB_USED{JOB, instance=~"node-7", gpu=~"0"})`:             "= 19818",
		`max(DCGM_FI_PROF_PIPE_TENSOR_ACTIVE{JOB, instance=~"node-7", gpu=~"0"})`: "= 0.75",
		// OpenCost
		`avg(avg_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE{JOB, container!=""}[1h])) by (container, pod, namespace, uid, cluster_id)`:                 "jupyter lab notebook = 0; main ml train = 0.75; server ml infer = 0.45",
		`max(max_over_time(DCGM_FI_PROF_GR_ENGINE_ACTIVE{JOB, container!=""}[1h])) by (container, pod, namespace, uid, cluster_id)`:                 "jupyter lab notebook = 0; main ml train = 0.75; server ml infer = 0.45",
		`avg(avg_over_time(DCGM_FI_DEV_DEC_UTIL{JOB, container!=""}[1h])) by (container, pod, namespace, device, modelName, UUID, uid, cluster_id)`: rig.UUID(0) + " main nvidia0" + h100 + "ml train = 5; " + rig.UUID(1) + " jupyter nvidia1" + h100 + "lab notebook = 0",
		// KEDA and prometheus-adapter
		`avg(DCGM_FI_DEV_GPU_UTIL{JOB, namespace="ml", pod=~"train.*"})`:                        "= 90",
		`sum(DCGM_FI_DEV_GPU_UTIL{JOB, namespace!="", pod!=""}) by (namespace, pod, container)`: "jupyter lab notebook = 0; main ml train = 90",
		// Common alerts
		`max by (Hostname, gpu, err_code) (DCGM_FI_DEV_XID_ERRORS{JOB} > 0)`:                             "node-7 48 3 = 48",
		`max by (Hostname, gpu) (DCGM_FI_DEV_ECC_DBE_VOL_TOTAL{JOB} > 0)`:                                "node-7 3 = 2",
		`max by (hostname, gpu) (DCGM_FI_DEV_ROW_REMAP_FAILURE{JOB} > 0)`:                                "3 node-7 = 1",
		`max by (hostname, gpu) (DCGM_FI_DEV_GPU_TEMP{JOB} > 85)`:                                        "3 node-7 = 91",
		`count by (gpu) (DCGM_FI_DEV_FB_USED{JOB} / (DCGM_FI_DEV_FB_USED + DCGM_FI_DEV_FB_FREE) > 0.95)`: "3 = 1",
		// MIG tools
		`max by (GPU_I_ID, GPU_I_PROFILE, UUID, modelName, Hostname) (DCGM_FI_PROF_GR_ENGINE_ACTIVE{JOB, GPU_I_ID="2"})`: "2 3g.71gb node-7 " + rig.UUID(4) + " NVIDIA H200 = 0.45",
		`sum by (GPU_I_ID) (DCGM_FI_DEV_FB_USED{JOB, GPU_I_ID!=""})`:                                                     "10 = 9; 2 = 16925; 3 = 17; 9 = 9",
		// Energy reports, and a job's
		`sum by (UUID) (DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION{JOB, gpu="4"})`: rig.UUID(4) + " = 55555555000",
		`sum by (hpc_job, gpu) (DCGM_FI_DEV_POWER_USAGE{JOB, hpc_job!=""})`:  "2 4711 = 500",
	} {
		for _, job := range []string{"chart", "node"} {
			if got := answer(t, prometheus, strings.ReplaceAll(query, "JOB", `job="`+job+`"`)); got != want {
				t.Errorf("job %s: %s\n got %s\nwant %s", job, query, got, want)
			}
		}
	}

	// The guide's own queries: a busy pod on a MIG instance must not read as idle.
	guide := matches(`(?m)^(.*nvidia_allocation_ratio\{.*)$`, rig.ReadFile(rig.Repo("docs/labels.md")))
	for i, want := range []string{"notebook = 0; train = 90", "infer = 45"} {
		same(t, want, answer(t, prometheus, "max by (workload) ("+guide[i]+")"))
	}
}
