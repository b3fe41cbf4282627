package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

const (
	checkpointPath = rig.CheckpointPath
	firstUUID      = "GPU-92fbf3b0-28f0-1add-7cd7-255fbdbd6e53"
	secondUUID     = "GPU-5c1e07a4-93bd-62f8-0e4a-b71d3c8f2a96"
)

func checkpoint(name string) string {
	return string(rig.Get(os.ReadFile(rig.Repo("testdata/kubelet-checkpoints", name+".json"))))
}

// sharedGPUs returns the two GPUs that the checkpoints name, each with its processes.
func sharedGPUs(first, second string) string {
	const memory = "\nmemory_total 11441\nmemory_used 2646\nmemory_reserved 4\nmemory_free 8790\n"
	return rig.Card("h100", 0) + "uuid " + firstUUID + memory + first + "\n" + rig.Card("h100", 1) + "uuid " + secondUUID + memory + second
}

// startInPod starts a process in a pod of the checkpoints, which go by one letter.
func (h *host) startInPod(pid int, letter, name, container string) {
	pod := rig.NewPod(pid, "default", name, container)
	pod.UID = strings.ReplaceAll("xxxxxxxx-0000-4000-8000-xxxxxxxxxxxx", "x", letter)
	h.Start(rig.Process{PID: pid, Name: "python", Cmdline: "/usr/local/bin/python\x00train.py", Cgroup: h.Add(pod)})
}

// canaries returns the token as it is, and at each alignment of base64.
func canaries() []string {
	const token = "canary-must-not-leak"
	forms := []string{token}
	for skip := range 3 {
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(token[skip:skip+15])))
	}
	return forms
}

func TestMetagpuExampleIsReproducedExactly(t *testing.T) {
	t.Parallel()
	h := newHost(t, sharedGPUs("process compute 3954530 2643\nsample 3954530 44 9", "absent 1"))
	h.Write(checkpointPath, checkpoint("metagpu-spec"))
	if !slices.ContainsFunc(canaries(), func(c string) bool { return strings.Contains(checkpoint("metagpu-spec"), c) }) {
		t.Fatal("the checkpoint holds no token")
	}
	h.startInPod(3954530, "a", "gpu-test-with-gpu-74f754c674-99gdb", "gpu-test")
	h.checkNowhere(h.run(0, "--log.level=debug"), canaries()...)

	device := `{device_index="0",device_uuid="` + firstUUID + `"} `
	process := `{cmdline="/usr/local/bin/python",pid="3954530",pod_name="gpu-test-with-gpu-74f754c674-99gdb",pod_namespace="default",user="root",uuid="` + firstUUID + `"} `
	same(t, []string{
		"metagpu_device_memory_free" + device + "8790",
		"metagpu_device_memory_share_size" + device + "1040",
		"metagpu_device_memory_total" + device + "11441",
		"metagpu_device_memory_used" + device + "2650",
		"metagpu_device_shares" + device + "11",
		"metagpu_process_gpu_utilization" + process + "44",
		"metagpu_process_max_allowed_metagpu_gpu_utilization" + process + "36",
		"metagpu_process_max_allowed_metagpu_memory" + process + "4160",
		"metagpu_process_memory_usage" + process + "2643",
		"metagpu_process_metagpu_current_gpu_utilization" + process + "122",
		"metagpu_process_metagpu_current_memory_utilization" + process + "63",
		"metagpu_process_metagpu_requests" + process + "4",
	}, slices.DeleteFunc(strings.Split(h.Text(), "\n"), func(line string) bool { return !strings.HasPrefix(line, "metagpu_") }))
	h.checkServed()
}

func TestOtherCheckpoints(t *testing.T) {
	const whole = "--collector.metagpu.resource=nvidia.com/gpu"
	gke := `{"Data":{"RegisteredDevices":{"nvidia.com/gpu":["nvidia0/vgpu0","nvidia0/vgpu1","nvidia1/vgpu0","nvidia1/vgpu1"]},"PodDeviceEntries":[
		{"PodUID":"bbbbbbbb-0000-4000-8000-bbbbbbbbbbbb","ContainerName":"b","ResourceName":"nvidia.com/gpu","DeviceIDs":{"0":["nvidia1/vgpu1"],"1":["nvidia1/vgpu1"]}}]}}`
	for name, c := range map[string]struct {
		file, a, b, flag string
		shares           int
		// requests are those of pod a on the first GPU, and of pod b on the first and the second.
		requests [3]int
	}{
		"stale and init entries": {checkpoint("metagpu-stale-init"), "server", "trainer", "--backend=nvml", 11, [3]int{4, 2, 11}},
		"the init container":     {checkpoint("metagpu-stale-init"), "warmup", "sidecar", "--backend=dcgm", 11, [3]int{2, 0, 0}},
		"time slicing":           {checkpoint("time-slicing"), "server", "worker", "--collector.metagpu.shares=9", 4, [3]int{1, 2, 1}},
		"array of whole GPUs":    {checkpoint("old-array"), "trainer", "notebook", whole, 1, [3]int{1, 0, 0}},
		"map of whole GPUs":      {checkpoint("numa-map"), "trainer", "notebook", whole, 1, [3]int{1, 0, 0}},
		"GKE":                    {gke, "a", "b", "--backend=nvml", 2, [3]int{0, 0, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, sharedGPUs(onGPU(1, 2), onGPU(2)))
			h.Write(checkpointPath, c.file)
			h.startInPod(1, "a", "a", c.a)
			h.startInPod(2, "b", "b", c.b)
			o := h.run(0, c.flag).says().count("metagpu_process_metagpu_requests", 3)
			for i, at := range []struct{ pod, uuid string }{{"a", firstUUID}, {"b", firstUUID}, {"b", secondUUID}} {
				labels := fmt.Sprintf(`{pod_name=%q,uuid=%q}`, at.pod, at.uuid)
				o.has(fmt.Sprintf(`metagpu_device_shares{device_uuid=%q} %d`, at.uuid, c.shares), fmt.Sprint("metagpu_process_metagpu_requests", labels, " ", c.requests[i])).
					count("metagpu_process_metagpu_current_memory_utilization"+labels, min(c.requests[i], 1))
			}
			h.checkNowhere(o, canaries()...)
		})
	}
}

func TestMetagpuIsSilentWhereNothingIsShared(t *testing.T) {
	t.Parallel()
	h := newHost(t, sharedGPUs(onGPU(1), ""))
	h.startIn(1, session)
	const success = `gpu_textfile_collector_success{collector="metagpu"} 1`
	h.run(0).says().lacks("metagpu_").has(success)
	h.Write(checkpointPath, checkpoint("numa-map"))
	h.run(0).says().lacks("metagpu_").has(success)
	h.run(0, "--collector.metagpu.shares=200").count("metagpu_device_shares", 2).has("metagpu_process_metagpu_requests 0").
		lacks("metagpu_process_metagpu_current_")
}

func TestSharesOutlastKubeletsRestart(t *testing.T) {
	t.Parallel()
	h := newHost(t, sharedGPUs("", "absent 1"))
	h.Write(checkpointPath, checkpoint("metagpu-spec"))
	h.run(0)
	h.Write(checkpointPath, `{"Data":{"PodDeviceEntries":null,"RegisteredDevices":{"cnvrg.io/metagpu":[]}}}`)
	h.run(0).says().has("metagpu_device_shares 11")
	h.Write(checkpointPath, checkpoint("old-array"))
	h.run(0).lacks("metagpu_")
}

func TestBadCheckpointCostsOnlyTheRequestsAndIsReportedOnce(t *testing.T) {
	good := checkpoint("metagpu-spec")
	for cause, spoil := range map[string]func(path string){
		"cut short":          func(path string) { rig.WriteFile(path, good[:strings.Index(good, "AllocResp")+400]) },
		"at byte 0":          func(path string) { rig.WriteFile(path, "") },
		"unexpected layout":  func(path string) { rig.WriteFile(path, `{"Data":"canary-must-not-leak"}`) },
		"limit of 32 MiB":    func(path string) { rig.Must(os.Truncate(path, 1<<40)) },
		"permission denied":  func(path string) { rig.Must(os.Chmod(path, 0)) },
		"not a regular file": func(path string) { rig.Must(os.Remove(path)); rig.Output("/", "mkfifo", path) },
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, sharedGPUs(onGPU(1), "absent 1"))
			h.underSystemd()
			h.Write(checkpointPath, good)
			h.startInPod(1, "a", "a", "gpu-test")
			h.finish(h.unprivileged()).has("metagpu_process_metagpu_requests 4")
			spoil(h.Root + "/" + checkpointPath)
			o := h.finish(h.unprivileged()).says(checkpointPath, cause).lacks("metagpu_process_metagpu_", "metagpu_process_max_").has(
				`gpu_textfile_collector_success{collector="metagpu"} 0`, `gpu_textfile_collector_success{collector="process"} 1`,
				"metagpu_device_shares 11", `metagpu_process_memory_usage{pod_name="a"} 100`)
			same(t, 0, o.code)
			h.checkNowhere(o, canaries()...)
			h.finish(h.unprivileged()).says()
			h.Write(checkpointPath, good)
			h.finish(h.unprivileged()).says("fault ended").has("metagpu_process_metagpu_requests 4")
		})
	}
}

func TestSharesFlagBeatsAMemory(t *testing.T) {
	t.Parallel()
	h := newHost(t, sharedGPUs("", "absent 1"))
	h.Write(checkpointPath, checkpoint("metagpu-spec"))
	h.run(0, "--collector.metagpu.shares=5").has("metagpu_device_shares 11")
	h.Remove(checkpointPath)
	h.run(0, "--collector.metagpu.shares=5").has("metagpu_device_shares 5")
}
