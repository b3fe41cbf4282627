package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

func owner(pid int, kind, workload string) string {
	return fmt.Sprintf(`my_gpu_process_info{pid="%d",workload_kind=%q,workload=%q} 1`, pid, kind, workload)
}

func TestEveryKindOfOwner(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	docker := strings.Repeat("d", 64)
	podman := strings.Repeat("e", 64)
	nameless := strings.Repeat("f", 64)
	h.Write("etc/docker/daemon.json", `{"data-root": "/data/docker"}`)
	h.Write("data/docker/containers/"+docker+"/config.v2.json", `{"Name":"/vllm","Config":{"Env":["TOKEN=secret"]}}`)
	h.Write("var/lib/containers/storage/overlay-containers/containers.json", `[{"id":"`+podman+`","names":["comfy"]}]`)
	const jobs = "/system.slice/slurmstepd.scope/"
	h.Write("sys/fs/cgroup"+jobs+"s4JDKYS000KN00/step_batch/slurm/cgroup.procs", "900\n")
	h.Start(rig.Process{PID: 900, Name: "slurmstepd", Cmdline: "slurmstepd: [3303.batch stepmgr]"})
	pod := rig.NewPod(1, "ml", "train-0", "main")
	long := rig.NewPod(2, "ml", strings.Repeat("long-", 50)+"0", "main")
	early := rig.NewPod(3, "ml", "early", "main")
	h.Write("var/log/pods/ml_early_"+early.UID+"/main/0.log", "")

	var pids []int
	var want []string
	for i, c := range []struct{ cgroup, kind, workload string }{
		{h.Add(pod), "pod", "train-0"},
		{h.Add(long), "pod", long.Name},
		{early.Cgroup(), "pod", "early"},
		{rig.NewPod(4, "", "", "").Cgroup(), "pod", rig.NewPod(4, "", "", "").UID},
		{"/\n4:freezer:/slurm/uid_1001/job_3301/step_0", "slurm_job", "3301"},
		{jobs + "job_3302/step_0/user/task_0", "slurm_job", "3302"},
		{jobs + "s4JDKYS000KN00/step_0/user/task_0", "slurm_job", "3303"},
		{jobs + "s4JDKYS000KN01/step_0/user/task_0", "slurm_job", "s4JDKYS000KN01"},
		{"/system.slice/docker-" + docker + ".scope", "container", "vllm"},
		{"/system.slice/docker-" + docker + ".scope" + pod.Cgroup(), "container", "vllm"},
		{"/machine.slice/libpod-" + podman + ".scope/container", "container", "comfy"},
		{"/docker/" + nameless, "container", nameless},
		{"/lxc.payload.box/system.slice/a.service", "container", "box"},
		{"/system.slice/ollama.service", "unit", "ollama.service"},
		{session, "user", "user1"},
		{"/user.slice/user-1001.slice/user@1001.service" + jobs + "job_1", "user", "user1"},
		{"/user.slice/user-1001.slice/user@1001.service" + pod.Cgroup(), "container", pod.ID},
		{"/system.slice/pbs.service\n4:memory:/pbspro.service/jobid/1234.head", "pbs_job", "1234.head"},
		{"/lsf/cluster1/job.812.40213.1760000000", "lsf_job", "812"},
		{"/ocs8012.slice/ocs8012-jobs.slice/ocs8012.25.scope", "sge_job", "25"},
		{"/system.slice/htcondor/condor_var_lib_condor_execute_slot1_2@gpu07", "condor_job", "slot1_2"},
		{"/nomad.slice/" + pod.UID + ".train.scope", "nomad_task", "train-" + pod.UID},
		{"/system.slice/singularity-4242.scope", "container", "singularity-4242"},
		{"/apptainer/4243", "container", "apptainer-4243"},
		{"/user.slice/user-1001.slice/user@1001.service/user.slice/apptainer-4244.scope", "container", "apptainer-4244"},
		{jobs + "job_3304/step_0/user/apptainer-4245.scope", "slurm_job", "3304"},
	} {
		h.startIn(i+1, c.cgroup)
		pids = append(pids, i+1)
		want = append(want, owner(i+1, c.kind, c.workload))
	}
	h.Start(rig.Process{PID: 99, UID: 4242, Name: "a", Cgroup: session})
	h.Scenario(rig.H100s(1), onGPU(append(pids, 99)...))
	o := h.run(0).says().has(want...).count(`my_gpu_process_active{pod="train-0"}`, 1).has(owner(99, "user", "4242"),
		`my_gpu_process_active{pid="2",container="main",container_id="`+long.ID+`"} 1`, `my_gpu_process_active{pid="3",namespace="ml",container="main"} 1`,
		`my_gpu_process_active{pid="9",pod="",container="vllm",container_id="`+docker+`"} 1`)
	h.checkNowhere(o, "secret")
}

func TestOwnerIsTriedAgainUntilKnownAndThenKept(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(7), joules(0))
	pod := rig.NewPod(1, "ml", "train-0", "main")
	h.startIn(7, pod.Cgroup())
	h.run(0).says().has(owner(7, "pod", pod.UID))
	h.Add(pod)
	h.Scenario(rig.H100s(1), onGPU(7), joules(10))
	h.run(0).says().has(owner(7, "pod", "train-0"), `nvidia_tenant_energy_joules_total{namespace="ml"} 10`).count("my_gpu_process_active", 1)

	// Each of these would be a fault if it were read.
	h.Remove("var/log")
	h.Link("var/log", "log")
	for _, file := range []string{"etc/passwd", "proc/7/cgroup", "proc/7/status", "proc/7/cmdline"} {
		h.Remove(file)
		h.Write(file+"/dir", "")
	}
	h.run(0).says().has(owner(7, "pod", "train-0"), `my_gpu_process_info{user="user1"} 1`)
}

func TestHostFilesAreReadOnceForAllProcesses(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(1, 2, 3, 4, 5, 6))
	docker := strings.Repeat("d", 64)
	config := "var/lib/docker/containers/" + docker + "/config.v2.json"
	h.Write(config, `{"Name":"/vllm"}`)
	for pid := 1; pid <= 3; pid++ {
		h.startIn(pid, h.Add(rig.NewPod(pid, "ml", fmt.Sprint("p", pid), "main")))
		h.startIn(pid+3, "/docker/"+docker)
	}
	opens := countOpens(t, h.Root+"/etc/passwd", h.Root+"/var/log/containers", h.Root+"/"+config)
	h.run(0).count(`my_gpu_process_info{user="user1",workload="vllm"}`, 3)
	same(t, []int{1, 1, 1}, opens())
	h.run(0)
	same(t, []int{0, 0, 0}, opens())
}

func TestForbiddenHostFileCostsOnlyItsLabels(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), onGPU(7, 8))
	pod := rig.NewPod(1, "ml", "train-0", "main")
	h.startIn(7, h.Add(pod))
	h.startIn(8, "/system.slice/ollama.service")
	h.underSystemd()
	links := h.Root + "/var/log/containers"
	rig.Must(os.Chmod(links, 0))
	t.Cleanup(func() { _ = os.Chmod(links, 0o755) })
	o := h.finish(h.unprivileged()).says("pod names", links, "permission denied").
		has(owner(7, "pod", pod.UID), owner(8, "unit", "ollama.service"), `gpu_textfile_collector_success{collector="process"} 0`)
	same(t, 0, o.code)
	h.finish(h.unprivileged()).says()
	rig.Must(os.Chmod(links, 0o755))
	h.finish(h.unprivileged()).says("fault ended").has(owner(7, "pod", "train-0"))
}
