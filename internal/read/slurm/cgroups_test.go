package slurm

import (
	"strings"
	"testing"

	"gpu-textfile-collector/internal/observed"
)

func TestCgroups(t *testing.T) {
	const top = "sys/fs/cgroup/"
	cgroups := Cgroups{Root: rootWith(t, map[string]string{
		top + "system.slice/n1_slurmstepd.scope/job_1/cgroup.events":          "populated 1\n",
		top + "system.slice/n1_slurmstepd.scope/job_2/cgroup.events":          "populated 0\n",
		top + "system.slice/slurmstepd.scope/s7F1MAPDBCFG00/cgroup.events":    "populated 1\n",
		top + "batch.slice/slurmstepd.scope/job_8/cgroup.events":              "populated 1\n",
		top + "hpc.slice/hpc-jobs.slice/slurmstepd.scope/job_9/cgroup.events": "populated 1\n",
		top + "freezer/slurm_n1/uid_1001/job_4/tasks":                         "",
		top + "pbs_jobs.service/jobid/5.server/tasks":                         "",
	})}
	for _, c := range []struct{ job, sluid, path, found string }{
		{"1", "", "", "system.slice/n1_slurmstepd.scope/job_1"},
		{"2", "", "", ""},
		{"3", "s7F1MAPDBCFG00", "", "system.slice/slurmstepd.scope/s7F1MAPDBCFG00"},
		{"4", "", "", "freezer/slurm_n1/uid_1001/job_4"},
		{"5", "", "pbs_jobs.service/jobid/5.server", "pbs_jobs.service/jobid/5.server"},
		{"6", "", "pbs_jobs.service/jobid/6.server", ""},
		{"7", "", "", ""},
		{"8", "", "", "batch.slice/slurmstepd.scope/job_8"},
		{"9", "", "", "hpc.slice/hpc-jobs.slice/slurmstepd.scope/job_9"},
	} {
		got, err := cgroups.LookUp(observed.JobCgroup{Job: c.job, Path: c.path}, c.sluid)
		if got.Populated != strings.Contains(c.found, ".scope") || got.Missing != (c.job == "2" || c.job == "7") {
			t.Errorf("%+v: got %+v", c, got)
		}
		if err != nil || (got.Inode != 0) != (c.found != "") || (c.found != "" && got.Path != c.found) {
			t.Errorf("%+v: got %+v, %v", c, got, err)
		}
	}
}
