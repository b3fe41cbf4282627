package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func podHolds(pod string, minor int, instance string, ratio float64) string {
	return fmt.Sprintf(`nvidia_allocation_ratio{workload=%q,minor="%d",gpu_instance=%q,workload_kind="pod",namespace="ml",user="",source="kubelet"} %v`,
		pod, minor, instance, ratio)
}

func mlPod(n int, name string) rig.Pod { return rig.NewPod(n, "ml", name, "main") }

func TestPodsHoldWhatKubeletGranted(t *testing.T) {
	const mig = "MIG-00000000-0000-4000-8000-000300090000"
	slices := []string{rig.UUID(1) + "::0", rig.UUID(1) + "::1", rig.UUID(1) + "::2", rig.UUID(1) + "::3"}
	whole := mlPod(1, "whole")
	done := mlPod(6, "done")
	for _, backend := range []string{"--backend=nvml", "--backend=dcgm"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(3), rig.Card("h200-mig", 3))
			h.Checkpoint(append([]string{rig.UUID(0), mig}, slices...),
				rig.Grant{Pod: whole, IDs: []string{rig.UUID(0)}},
				rig.Grant{Pod: mlPod(2, "sliced"), IDs: slices[:3]},
				rig.Grant{Pod: mlPod(3, "mig"), IDs: []string{mig}},
				rig.Grant{Pod: mlPod(4, "gke"), IDs: []string{"nvidia3/gi3"}},
				rig.Grant{Pod: mlPod(5, "hami"), IDs: []string{rig.UUID(2) + "-0"}},
				rig.Grant{Pod: done, IDs: slices[3:]})
			h.Finish(done)
			lasting := []string{podHolds("sliced", 1, "", 0.75), podHolds("mig", 3, "9", 1.0/7), podHolds("gke", 3, "3", 2.0/7)}
			h.run(0, backend).says().has(lasting...).has(podHolds("whole", 0, "", 1)).count("nvidia_allocation_ratio", 4)
			contains(t, h.finish(h.Command("doctor", backend)).stdout,
				"pods that hold a GPU: 4", `resource "nvidia.com/gpu" gives no allocation: its ids cannot be trusted`)
			replayed(t, h.run(0, backend, "record", "--cycles=1").stdout).count("nvidia_allocation_ratio", 4).
				has(`nvidia_allocation_ratio{minor="1"} 0.75`).lacks(`nvidia_allocation_ratio{namespace="ml"}`)

			h.Write(rig.CheckpointPath, "{")
			h.Finish(whole)
			h.run(0, backend).says(rig.CheckpointPath, "cut short").has(lasting...).count("nvidia_allocation_ratio", 3).
				has(`gpu_textfile_collector_success{collector="allocation"} 0`)
		})
	}
}

func TestDRAClaims(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), rig.Card("h200-mig", 1))
	train := mlPod(1, "train")
	small := mlPod(2, "small")
	h.Admit(train)
	h.Admit(small)
	var hung atomic.Bool
	rig.Must(os.MkdirAll(h.Root+"/var/lib/kubelet/pod-resources", 0o755))
	server := rig.ServeGRPC(rig.Get(net.Listen("unix", h.Root+"/var/lib/kubelet/pod-resources/kubelet.sock")), func(w http.ResponseWriter, r *http.Request) {
		if hung.Load() {
			<-r.Context().Done()
		}
		rig.Reply(w, rig.Claims(train, "gpu.nvidia.com", "gpu-0")+rig.Claims(small, "gpu.nvidia.com", "gpu-1-mig-1g18gb-19-3"))
	})
	defer server.Close()
	askAnew := func() *output {
		h.Write("var/lib/kubelet/dra_manager_state", "gpu.nvidia.com")
		return h.run(0)
	}
	eventually(t, "an answer in time", func() bool { return askAnew().stderr == "" })
	h.run(0).has(podHolds("train", 0, "", 1), podHolds("small", 1, "10", 1.0/7))

	hung.Store(true)
	h.Finish(small)
	askAnew().says("DRA claims", "no answer").has(podHolds("train", 0, "", 1)).count("nvidia_allocation_ratio", 1)
}

func TestDoctorSeesThatPodsCgroupsAreHidden(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(7))
	pod := mlPod(1, "train")
	h.Checkpoint(nil, rig.Grant{Pod: pod, IDs: []string{rig.UUID(0)}})
	h.startIn(7, h.Add(pod))
	h.Remove("sys/fs/cgroup")
	contains(t, h.finish(h.Command("doctor")).stdout, "PROBLEM  pods are running, but their cgroups are not in", "pods that hold a GPU: 0")
}

func TestUnusableProcStatIsNamed(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(7))
	h.startIn(7, session)
	rig.Must(os.Truncate(h.Root+"/proc/stat", 1<<30))
	h.run(0).says("start times", "proc/stat", "limit of 4 MiB").has(owner(7, "user", "user1"))
}
