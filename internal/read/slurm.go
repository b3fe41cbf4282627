package read

import (
	"cmp"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/slurm"
)

// readSlurm comes after the driver's reading, so that a job whose process was listed has its note.
func (r *Reader) readSlurm(o *observed.Observation, st *fold.State) {
	if !r.sources.Has(observed.FromJobs) {
		return
	}
	var err error
	o.Slurm.Notes, err = slurm.ReadNotes(r.StateDir, o.BootID)
	o.Slurm.NotesUnread = err != nil
	noteFailure(o, observed.FromJobs, "notes of the Slurm hooks", err, "check that folder")

	cgroups := slurm.Cgroups{Root: r.Root}
	type name struct{ kind, job string }
	looked := map[name]bool{}
	var firstErr error
	look := func(job observed.JobCgroup, sluid string) {
		if looked[name{job.Kind, job.Job}] {
			return
		}
		looked[name{job.Kind, job.Job}] = true
		if job, err := cgroups.Look(job, sluid); err == nil {
			o.Slurm.Cgroups = append(o.Slurm.Cgroups, job)
		} else {
			firstErr = cmp.Or(firstErr, err)
		}
	}
	for job, sluid := range st.Allocations.Watched {
		look(job, sluid)
	}
	for _, p := range o.Processes {
		if p.Cgroup != "" {
			look(observed.JobCgroup{Kind: p.Kind, Job: p.Workload, Path: p.Cgroup}, "")
		}
	}
	for _, note := range o.Slurm.Notes {
		if note.Job != "" && !note.End {
			look(observed.JobCgroup{Kind: model.KindSlurmJob, Job: note.Job}, note.SLUID)
		}
	}
	noteFailure(o, observed.FromJobs, "cgroups of batch jobs", firstErr, "let it read /sys/fs/cgroup")
}
