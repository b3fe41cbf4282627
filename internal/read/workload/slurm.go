package workload

import (
	"strconv"
	"strings"

	"gpu-textfile-collector/internal/read/host"
)

// jobID returns a job's id, or "" if its SLUID cannot be mapped to one.
func (p *pass) jobID(job Job) string {
	if job.ID != "" {
		return job.ID
	}
	id, read := p.jobIDs[job.Cgroup]
	if !read {
		id = p.idFromStepDaemons(p.root.Path("sys/fs/cgroup", job.Cgroup))
		p.jobIDs[job.Cgroup] = id
	}
	return id
}

// idFromStepDaemons finds the id in the title of a step's daemon: "slurmstepd: [1234.batch]".
func (p *pass) idFromStepDaemons(jobDir string) string {
	steps, err := host.Names(jobDir)
	p.check("job ids", err)
	for _, step := range steps {
		if !strings.HasPrefix(step, "step_") {
			continue
		}
		procs, err := host.ReadFile(jobDir+"/"+step+"/slurm/cgroup.procs", host.MiB)
		p.check("job ids", err)
		for field := range strings.FieldsSeq(string(procs)) {
			pid, _ := strconv.Atoi(field)
			if args, ok := p.args(pid); ok {
				title, _, dotted := strings.Cut(strings.Join(args, " "), ".")
				if id := numbered(title, "slurmstepd: ["); dotted && id != "" {
					return id
				}
			}
		}
	}
	return ""
}
