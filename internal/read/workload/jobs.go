package workload

import (
	"strings"

	"gpu-textfile-collector/internal/model"
)

// A Job is a batch job, as its cgroup names it.
type Job struct {
	Kind string
	// ID is empty for a Slurm job that is known by its SLUID.
	ID, SLUID string
	// Cgroup is the job's directory below /sys/fs/cgroup.
	Cgroup string
	// Nested is set inside a container. Such a job does not belong to the host's scheduler.
	Nested bool
}

func (j Job) found() bool { return j.ID != "" || j.SLUID != "" }

// A pathComponent is one component of a cgroup path, with its neighbours.
type pathComponent struct{ grandparent, parent, name, child string }

// findJob returns the job if parts[i] is a job's cgroup.
func findJob(parts []string, i int) Job {
	at := func(i int) string {
		if i < 0 || i >= len(parts) {
			return ""
		}
		return parts[i]
	}
	p := pathComponent{at(i - 2), at(i - 1), at(i), at(i + 1)}
	if isSlurmScope(p.parent) && isSLUID(p.name) {
		return Job{Kind: model.KindSlurmJob, SLUID: p.name}
	}
	for _, scheduler := range [...]struct {
		kind string
		id   func(pathComponent) string
	}{
		{model.KindSlurmJob, slurmID},
		{model.KindPBSJob, pbsID},
		{model.KindLSFJob, lsfID},
		{model.KindSGEJob, gridEngineID},
		{model.KindCondorJob, condorSlot},
		{model.KindNomadTask, nomadTask},
	} {
		if id := scheduler.id(p); id != "" {
			return Job{Kind: scheduler.kind, ID: id}
		}
	}
	return Job{}
}

// slurmID reads [<node>_]slurmstepd.scope/job_<id> and, under v1, slurm[_<node>]/uid_<n>/job_<id>.
func slurmID(p pathComponent) string {
	v1 := numbered(p.parent, "uid_") != "" && (p.grandparent == "slurm" || strings.HasPrefix(p.grandparent, "slurm_"))
	if v1 || isSlurmScope(p.parent) {
		return numbered(p.name, "job_")
	}
	return ""
}

func isSlurmScope(s string) bool {
	return s == "slurmstepd.scope" || strings.HasSuffix(s, "_slurmstepd.scope")
}

func isSLUID(s string) bool {
	const crockford = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
	return len(s) == 14 && s[0] == 's' && only(s[1:], crockford)
}

// pbsID reads pbs_jobs.service/jobid/<id>. The service may be pbspro's, and v2 has "jobs".
func pbsID(p pathComponent) string {
	if (p.parent == "jobid" || p.parent == "jobs") && startsWithDigit(p.name) &&
		strings.HasPrefix(p.grandparent, "pbs") && strings.HasSuffix(p.grandparent, ".service") {
		return p.name
	}
	return ""
}

// lsfID reads lsf/<cluster>/job.<id>.<n>.<time>.
func lsfID(p pathComponent) string {
	rest, ok := strings.CutPrefix(p.name, "job.")
	if id, _, _ := strings.Cut(rest, "."); ok && p.grandparent == "lsf" && startsWithDigit(id) {
		return id
	}
	return ""
}

// gridEngineID reads <cluster>-jobs.slice/<cluster>.<id>[.<task>].scope. A parallel job has
// several such scopes, in <cluster>-jobs-<id>[.<task>].slice.
func gridEngineID(p pathComponent) string {
	cluster, ok := strings.CutSuffix(p.parent, "-jobs.slice")
	if !ok {
		return ""
	}
	id := between(p.name, cluster+".", ".scope")
	if parallel := between(p.name, cluster+"-jobs-", ".slice"); strings.HasPrefix(p.child, cluster+"."+parallel+".") {
		id = parallel
	}
	if startsWithDigit(id) && only(id, digits+".") {
		return id
	}
	return ""
}

// condorSlot reads htcondor/condor_<execute directory>_<slot>@<host>. No cgroup has the job's id.
func condorSlot(p pathComponent) string {
	if p.parent != "htcondor" {
		return ""
	}
	name, _, _ := strings.Cut(p.name, "@")
	if at := strings.LastIndex(name, "_slot"); at >= 0 {
		return name[at+1:]
	}
	return ""
}

// nomadTask reads <allocation>.<task>[.scope] within two levels of Nomad's own cgroup. It returns
// <task>-<allocation>, which is also what Nomad calls a task's Docker container.
func nomadTask(p pathComponent) string {
	if strings.TrimSuffix(p.parent, ".slice") != "nomad" && strings.TrimSuffix(p.grandparent, ".slice") != "nomad" {
		return ""
	}
	if allocation, task, _ := strings.Cut(strings.TrimSuffix(p.name, ".scope"), "."); task != "" && isUUID(allocation) {
		return task + "-" + allocation
	}
	return ""
}
