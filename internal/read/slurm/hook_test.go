package slurm

import (
	"context"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/observed"
)

// environment returns a getenv in which the last assignment wins.
func environment(assignments ...string) func(string) string {
	values := map[string]string{}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

func TestReadHook(t *testing.T) {
	type note = observed.JobNote
	for env, want := range map[string]note{
		"SLURM_JOB_GPUS=2,3 CUDA_VISIBLE_DEVICES=0,1 SLURM_JOB_USER=user1 SLURM_JOB_ACCOUNT=physics": {Indexes: []int{2, 3}, User: "user1", Account: "physics"},

		"SLURM_JOB_UID=1001 SLURM_JOB_ACCOUNT=(null) CUDA_VISIBLE_DEVICES=NoDevFiles": {User: "1001"},

		"SLURM_JOB_GPUS=0-2,1":                                  {Indexes: []int{0, 1, 2}},
		"CUDA_VISIBLE_DEVICES=1":                                {Indexes: []int{1}},
		"SLURM_JOB_GPUS=4 CUDA_VISIBLE_DEVICES=MIG-ab-1":        {Indexes: []int{4}, UUIDs: []string{"MIG-ab-1"}},
		"SLURM_JOB_GPUS=1 CUDA_VISIBLE_DEVICES=odd":             {Indexes: []int{1}},
		"SLURM_JOB_GPUS=1 SLURM_SHARDS_ON_NODE=3":               {Indexes: []int{1}, Shards: 3},
		"SLURM_JOB_GPUS=1 CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25": {Indexes: []int{1}, MPSPercent: 25},
		"SLURM_JOB_SLUID=s7F1MAPDBCFG00":                        {SLUID: "s7F1MAPDBCFG00"},
		"SLURM_JOB_SLUID=s7F1/APDBCFG00":                        {},
		"SLURM_JOB_ACCOUNT=a\xffb":                              {Account: "a\uFFFDb"},

		"SLURM_JOB_GPUS=0,x CUDA_VISIBLE_DEVICES=0": {Problem: `SLURM_JOB_GPUS="0,x": "x" is not a number or a range`},
		"SLURM_JOB_GPUS=0-99999":                    {Problem: `SLURM_JOB_GPUS="0-99999": ` + errTooMany.Error()},
		"SLURM_JOB_GPUS=1 SLURM_SHARDS_ON_NODE=-1":  {Indexes: []int{1}, MayShare: true, Problem: `SLURM_SHARDS_ON_NODE="-1" is not a number`},
	} {
		got, err := ReadHook(environment(strings.Fields("SLURM_JOB_ID=7 " + env)...))
		want.Job = "7"
		if err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: %v, -want +got:\n%s", env, err, cmp.Diff(want, got))
		}
	}
	for _, id := range []string{"", "7_1", "-7", "99999999999999"} {
		if _, err := ReadHook(environment("SLURM_JOB_ID=" + id)); err == nil || !strings.Contains(err.Error(), "SLURM_JOB_ID") {
			t.Errorf("job id %q: %v", id, err)
		}
	}
}

const details = `JobId=8 ArrayJobId=7 ArrayTaskId=0 JobName=wrap
   JOB_GRES=shard:5
     Nodes=n2 CPU_IDs=0 Mem=0 GRES=shard:5(IDX:0)
JobId=7 ArrayJobId=7 ArrayTaskId=1 JobName=wrap
   NumNodes=4 NumCPUs=4
     Nodes=n1 CPU_IDs=0 Mem=0 GRES=gpu:a100:1(IDX:0)
     Nodes=n[2-3] CPU_IDs=0 Mem=0 GRES=shard:2(IDX:0)
     Nodes=n4 CPU_IDs=0 Mem=0 GRES=nic:1,shard:(null):3(1/4,2/4)
`

func TestAddGresAsksForShards(t *testing.T) {
	for _, c := range []struct {
		node, script string
		shards       int
		problem      string
	}{
		{"n1", "", 0, ""},
		{"n2", "", 2, ""},
		{"n4", "", 3, ""},
		{"n5", "", 0, "does not show the job on n5"},
		{"n2", "exit 1", 0, "exit status 1"},
		{"n2", "exec sleep 60", 0, "in time"},
	} {
		root := rootWith(t, map[string]string{
			"etc/slurm/gres.conf": "Name=shard Count=8",
			"bin/scontrol":        "#!/bin/sh\n" + c.script + "\n[ \"$*\" = '--details show job 7' ] && echo '" + details + "'",
		})
		limit := time.Minute
		if c.problem == "in time" {
			limit = 100 * time.Millisecond
		}
		ctx, cancel := context.WithTimeout(t.Context(), limit)
		note := AddGres(ctx, observed.JobNote{Job: "7"}, root, environment("PATH="+root.Path("bin"), "SLURMD_NODENAME="+c.node))
		cancel()
		if note.Shards != c.shards || note.MayShare != (c.problem != "") || !strings.Contains(note.Problem, c.problem) {
			t.Errorf("%+v: got %+v", c, note)
		}
	}
}

func FuzzHook(f *testing.F) {
	f.Add("0,1", "GPU-a,MIG-b", "physics", "2")
	f.Fuzz(func(t *testing.T, gpus, visible, account, shards string) {
		note, err := ReadHook(environment("SLURM_JOB_ID=7", "SLURM_JOB_GPUS="+gpus, "CUDA_VISIBLE_DEVICES="+visible,
			"SLURM_JOB_ACCOUNT="+account, "SLURM_SHARDS_ON_NODE="+shards))
		if err != nil || len(note.Indexes) > maxDevices || len(note.UUIDs) > maxDevices || note.Shards < 0 || !utf8.ValidString(note.Account+note.Problem) {
			t.Errorf("%+v, %v", note, err)
		}
	})
}

func FuzzScontrol(f *testing.F) {
	f.Add(details)
	f.Fuzz(func(t *testing.T, text string) {
		if shards, err := shardsOf(text, "7", "n2"); shards < 0 || (shards > 0 && err != nil) {
			t.Errorf("%d, %v", shards, err)
		}
	})
}
