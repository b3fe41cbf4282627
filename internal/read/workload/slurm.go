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
	id, read := p.jobs[job.Folder]
	if !read {
		id = p.askStepDaemons(p.root.Path("sys/fs/cgroup", job.Folder))
		p.jobs[job.Folder] = id
	}
	return id
}

// askStepDaemons finds the id in the title of a step's daemon: "slurmstepd: [1234.batch]".
func (p *pass) askStepDaemons(jobFolder string) string {
	steps, err := host.Names(jobFolder)
	p.check("job ids", err)
	for _, step := range steps {
		if !strings.HasPrefix(step, "step_") {
			continue
		}
		procs, err := host.ReadFile(jobFolder+"/"+step+"/slurm/cgroup.procs", host.MiB)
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
