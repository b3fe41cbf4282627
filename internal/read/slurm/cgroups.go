package slurm

import (
	"bytes"
	"cmp"
	"io/fs"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// Cgroups looks for the cgroups of batch jobs, in one cycle.
type Cgroups struct {
	Root host.Root
	// parents are the folders that hold Slurm's jobs, once they have been listed.
	parents []string
	listed  bool
}

// Look says what there is of a job's cgroup. For a Slurm job without a Path, it looks for that too.
func (c *Cgroups) Look(job observed.JobCgroup, sluid string) (observed.JobCgroup, error) {
	if job.Path != "" {
		return c.inspect(job)
	}
	if !c.listed {
		c.parents, c.listed = c.slurmFolders(), true
	}
	var firstErr error
	for _, parent := range c.parents {
		for _, name := range []string{"job_" + job.Job, sluid} {
			if name == "" {
				continue
			}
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
	path := c.Root.Path("sys/fs/cgroup", filepath.Clean("/"+job.Path))
	var st unix.Stat_t
	if err := unix.Stat(path, &st); host.Absent(err) {
		return job, nil
	} else if err != nil {
		return job, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	// Schedulers leave empty cgroups behind.
	events, _ := host.ReadFile(path+"/cgroup.events", 4096) // v1 has no such file
	if job.Populated = bytes.Contains(events, []byte("populated 1")); !bytes.Contains(events, []byte("populated 0")) {
		job.Inode = st.Ino
	}
	return job, nil
}

// slurmFolders lists slurmstepd's scopes under v2, and the users' folders under v1. One that
// cannot be listed hides its jobs until it can be.
func (c *Cgroups) slurmFolders() (folders []string) {
	below := func(parent string, keep func(name string) bool) (found []string) {
		names, _ := host.Names(c.Root.Path("sys/fs/cgroup", parent))
		for _, name := range names {
			if keep(name) {
				found = append(found, parent+"/"+name)
			}
		}
		return found
	}
	for _, slice := range []string{"system.slice", "slurm.slice"} {
		folders = append(folders, below(slice, func(name string) bool { return strings.HasSuffix(name, "slurmstepd.scope") })...)
	}
	for _, controller := range []string{"freezer", "devices"} {
		for _, top := range below(controller, func(name string) bool { return name == "slurm" || strings.HasPrefix(name, "slurm_") }) {
			folders = append(folders, top) // it stays when the last user's goes
			folders = append(folders, below(top, func(name string) bool { return strings.HasPrefix(name, "uid_") })...)
		}
	}
	return folders
}
