package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"

	"gpu-textfile-collector/e2e/rig"
)

// hookCommand is `job start` or `job end` as slurmd runs it, for a job of user1 in account "a" and its id.
func (h *host) hookCommand(event string, job int, gpus string, args ...string) *exec.Cmd {
	cmd := h.Command(append([]string{"job", event}, args...)...)
	cmd.Env = append([]string{
		fmt.Sprint("SLURM_JOB_ID=", job), "SLURM_JOB_USER=user1", fmt.Sprint("SLURM_JOB_ACCOUNT=a", job), "SLURM_JOB_GPUS=" + gpus, "SLURMD_NODENAME=n1",
	}, cmd.Env...)
	return cmd
}

func (h *host) hook(event string, job int, gpus string, args ...string) *output {
	h.t.Helper()
	o := h.finish(h.hookCommand(event, job, gpus, args...))
	if o.code != 0 || o.stdout != "" {
		h.t.Fatalf("job %s: exit status %d\n%s%s", event, o.code, o.stdout, o.stderr)
	}
	return o
}

func (h *host) waitingNotes() int { return len(rig.Get(filepath.Glob(h.State + "/jobs/*.json"))) }

func slurmCgroup(job int) string { return fmt.Sprintf("/system.slice/slurmstepd.scope/job_%d", job) }

// startInJob starts process 50, and makes the cgroup of its job.
func (h *host) startInJob(cgroup, step string) {
	h.Write("sys/fs/cgroup"+cgroup+"/cgroup.events", "populated 1\n")
	h.Start(rig.Process{PID: 50, UID: 1001, Start: 100, Name: "python3", Cgroup: cgroup + step})
}

func job7Holds(minor int) string {
	return fmt.Sprintf(`nvidia_allocation_ratio{workload="7",minor="%d",account="a7",user="user1",source="hook"} 1`, minor)
}
