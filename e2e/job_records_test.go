package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// jobRecords lists the jobs' records that have allocated time, as "job user account cluster partition minor".
func (h *host) jobRecords() (list []string) {
	h.run(0) // on a busy machine, a hook leaves its note to the next cycle
	for _, file := range rig.Get(filepath.Glob(h.recordsDir() + "/*.jsonl")) {
		for line := range strings.Lines(rig.ReadFile(file)) {
			var r struct {
				Workload, User, Account, Cluster, Partition, Minor string
				Allocated                                          float64 `json:"allocated_gpu_seconds"`
			}
			rig.Must(json.Unmarshal([]byte(line), &r))
			if r.Allocated > 0 {
				list = append(list, fmt.Sprint(r.Workload, " ", r.User, " ", r.Account, " ", r.Cluster, " ", r.Partition, " ", r.Minor))
			}
		}
	}
	slices.Sort(list)
	return slices.Compact(list)
}

func TestJobKeepsItsAccountAndUnusedGPUAfterALostState(t *testing.T) {
	for name, flags := range map[string]string{
		"by default":                          "",
		"with nothing else in the data files": "--no-usage --no-collector.health",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(2), "process compute 50 1024")
			h.Write("etc/default/gpu-textfile-collector", fmt.Sprintf("ARGS=%q", flags))
			args := strings.Fields(flags)
			h.hook("start", 7, "0,1")
			h.startInJob(slurmCgroup(7), "/step_batch/user/task_0")
			h.run(0, args...).has(job7Holds(0), job7Holds(1))

			rig.Must(os.Remove(h.State + "/state.json"))
			h.run(0, args...).count("nvidia_allocation_ratio", 2).has(job7Holds(0), job7Holds(1))

			h.Scenario(rig.H100s(2))
			h.hook("end", 7, "0,1")
			h.run(0, args...).lacks("nvidia_allocation_")
			rig.Must(os.Remove(h.State + "/state.json"))
			h.run(0, args...).lacks("nvidia_allocation_")
		})
	}
}

func TestJobIDUsedAgainHasItsOwnRecordWithClusterAndPartition(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.run(0)
	for _, user := range []string{"user1", "user2"} {
		h.Env = []string{"SLURM_JOB_USER=" + user, "SLURM_JOB_ACCOUNT=of-" + user, "SLURM_CLUSTER_NAME=north", "SLURM_JOB_PARTITION=for-" + user}
		h.hook("start", 7, "0")
		h.run(0)
		h.hook("end", 7, "0")
	}
	same(t, []string{"7 user1 of-user1 north for-user1 0", "7 user2 of-user2 north for-user2 0"}, h.jobRecords())
}
