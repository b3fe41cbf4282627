package read

import (
	"cmp"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/slurm"
)

// readSlurm runs after the driver is read, so that every job whose process was listed has its note.
func (r *Reader) readSlurm(o *observed.Observation, st *fold.State) {
	if !r.sources.Has(observed.FromJobs) {
		return
	}
	var err error
	o.Slurm.Notes, err = slurm.ReadNotes(r.StateDir, o.BootID)
	o.Slurm.NotesUnread = err != nil
	noteFailure(o, observed.FromJobs, "notes of the Slurm hooks", err, "check that directory")

	cgroups := slurm.Cgroups{Root: r.Root}
	type jobKey struct{ kind, id string }
	done := map[jobKey]bool{}
	var firstErr error
	lookUp := func(job observed.JobCgroup, sluid string) {
		key := jobKey{job.Kind, job.Job}
		if done[key] {
			return
		}
		done[key] = true
		cgroup, err := cgroups.LookUp(job, sluid)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			return
		}
		o.Slurm.Cgroups = append(o.Slurm.Cgroups, cgroup)
	}
	for job, sluid := range st.Allocations.Watched {
		lookUp(job, sluid)
	}
	for _, p := range o.Processes {
		if p.Cgroup != "" {
			lookUp(observed.JobCgroup{Kind: p.Kind, Job: p.Workload, Path: p.Cgroup}, "")
		}
	}
	for _, note := range o.Slurm.Notes {
		if note.Job != "" && !note.End {
			lookUp(observed.JobCgroup{Kind: model.KindSlurmJob, Job: note.Job}, note.SLUID)
		}
	}
	noteFailure(o, observed.FromJobs, "cgroups of batch jobs", firstErr, "let it read /sys/fs/cgroup")
}
