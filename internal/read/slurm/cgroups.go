package slurm

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const cgroupMount = "sys/fs/cgroup"

// Cgroups looks up the cgroups of batch jobs. Use a new one for each cycle.
type Cgroups struct {
	Root host.Root
	// parents are the directories that contain Slurm's jobs, once listed is set.
	parents []string
	listed  bool
}

// LookUp returns the state of a job's cgroup. For a Slurm job without a Path, it searches for the cgroup.
func (c *Cgroups) LookUp(job observed.JobCgroup, sluid string) (observed.JobCgroup, error) {
	if job.Path != "" {
		return c.inspect(job)
	}
	if !c.listed {
		c.parents = c.listParents()
		c.listed = true
	}
	names := []string{"job_" + job.Job}
	if sluid != "" {
		names = append(names, sluid)
	}
	var firstErr error
	for _, parent := range c.parents {
		for _, name := range names {
			found, err := c.inspect(observed.JobCgroup{Kind: job.Kind, Job: job.Job, Path: parent + "/" + name})
			if found.Inode != 0 {
				return found, nil
			}
			firstErr = cmp.Or(firstErr, err)
		}
	}
	job.Missing = len(c.parents) > 0
	return job, firstErr
}

func (c *Cgroups) inspect(job observed.JobCgroup) (observed.JobCgroup, error) {
	path := c.Root.Path(cgroupMount, filepath.Clean("/"+job.Path))
	var stat unix.Stat_t
	err := unix.Stat(path, &stat)
	if host.Absent(err) {
		return job, nil
	}
	if err != nil {
		return job, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	events, _ := host.ReadFile(path+"/cgroup.events", 4096) // cgroup v1 has no such file
	job.Populated = bytes.Contains(events, []byte("populated 1"))
	// Schedulers leave empty cgroups behind, so an empty one counts as absent.
	if !bytes.Contains(events, []byte("populated 0")) {
		job.Inode = stat.Ino
	}
	return job, nil
}

// listParents skips a directory that cannot be read, so its jobs are found once it can be.
func (c *Cgroups) listParents() (parents []string) {
	patterns := []string{
		// Under cgroup v2, CgroupSlice= may name any slice. systemd puts a-b.slice inside a.slice.
		"*.slice/*slurmstepd.scope",
		"*.slice/*.slice/*slurmstepd.scope",
	}
	for _, top := range []string{"freezer/slurm", "freezer/slurm_*", "devices/slurm", "devices/slurm_*"} {
		// Under cgroup v1 the top directory shows that Slurm is there, also when no user has a job.
		patterns = append(patterns, top, top+"/uid_*")
	}
	mount := os.DirFS(c.Root.Path(cgroupMount))
	for _, pattern := range patterns {
		matches, _ := fs.Glob(mount, pattern) // it fails only for a bad pattern
		parents = append(parents, matches...)
	}
	return parents
}
