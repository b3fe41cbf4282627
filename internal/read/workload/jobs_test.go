package workload

import "testing"

type jobLayout struct{ cgroup, kind, id, dir string }

func jobLayouts() []jobLayout {
	const alloc = "11111111-2222-4333-8444-555555555555"
	const sge = "ocs8012.slice/ocs8012-jobs.slice/"
	const slot = "system.slice/htcondor/condor_var_lib_condor_execute_slot1_23@gpu_slot.example"
	return []jobLayout{
		{"0::/system.slice/slurmstepd.scope/job_7/step_0/user/task_0", "slurm_job", "7", "system.slice/slurmstepd.scope/job_7"},
		{"0::/../../../system.slice/slurmstepd.scope/job_7/step_0", "slurm_job", "7", "system.slice/slurmstepd.scope/job_7"},
		{"4:cpu,cpuacct:/slurm/uid_1/job_7/step_0\n0::/system.slice/slurmd.service", "slurm_job", "7", "cpu/slurm/uid_1/job_7"},
		{"5:devices:/pbspro.service/jobid/1234.head\n4:memory:/pbspro.service/jobid/1234.head\n1:name=systemd:/system.slice/pbs.service",
			"pbs_job", "1234.head", "devices/pbspro.service/jobid/1234.head"},
		{"3:memory:/pbs_jobs.service/jobid/12[3].head", "pbs_job", "12[3].head", "memory/pbs_jobs.service/jobid/12[3].head"},
		{"0::/pbs_jobs.service/jobs/9025.1/1", "pbs_job", "9025.1", "pbs_jobs.service/jobs/9025.1"},
		{"0::/lsf/cluster1/job.812.40213.1760000000", "lsf_job", "812", "lsf/cluster1/job.812.40213.1760000000"},
		{"0::/" + sge + "ocs8012.25.scope", "sge_job", "25", sge + "ocs8012.25.scope"},
		{"1:name=systemd:/" + sge + "ocs8012.25.3.scope", "sge_job", "25.3", "systemd/" + sge + "ocs8012.25.3.scope"},
		{"2:memory:/\n0::/" + sge + "ocs8012-jobs-25.slice/ocs8012.25.1.gpu07.scope", "sge_job", "25", "unified/" + sge + "ocs8012-jobs-25.slice"},
		{"0::/" + slot, "condor_job", "slot1_23", slot},
		{"0::/nomad.slice/" + alloc + ".train.scope", "nomad_task", "train-" + alloc, "nomad.slice/" + alloc + ".train.scope"},
		{"0::/nomad.slice/share.slice/" + alloc + ".a.b.scope", "nomad_task", "a.b-" + alloc, "nomad.slice/share.slice/" + alloc + ".a.b.scope"},
		{"7:freezer:/nomad/" + alloc + ".train", "nomad_task", "train-" + alloc, "freezer/nomad/" + alloc + ".train"},
		// A job that owns its cgroup cannot pretend to be another job.
		{"0::/" + slot + "/slurmstepd.scope/job_7", "condor_job", "slot1_23", slot},

		{cgroup: "0::/pbs_jobs.service/jobid"},
		{cgroup: "0::/system.slice/builder.service/jobs/12"},
		{cgroup: "0::/lsf/cluster1"},
		{cgroup: "0::/ci.slice/ci-jobs.slice/run-12.scope"},
		{cgroup: "0::/ci.slice/ci-jobs.slice/ci-jobs-12.slice/run.scope"},
		{cgroup: "0::/system.slice/htcondor/daemons"},
		{cgroup: "0::/nomad.slice/share.slice"},
		{cgroup: "0::/user.slice/user-1.slice/user@1.service/pbs_jobs.service/jobs/9"},
	}
}

func TestJobsOfEachScheduler(t *testing.T) {
	for _, c := range jobLayouts() {
		want := Job{Kind: c.kind, ID: c.id, Cgroup: c.dir}
		if got := ParseCgroup(c.cgroup + "\n").Job; got != want {
			t.Errorf("%q:\n got %+v\nwant %+v", c.cgroup, got, want)
		}
	}
}
