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

// Look fills in a job's Inode. For a Slurm job without a Path, it looks for that too.
func (c *Cgroups) Look(job observed.JobCgroup, sluid string) (observed.JobCgroup, error) {
	var err error
	if job.Path != "" {
		job.Inode, err = c.inode(job.Path)
		return job, err
	}
	if !c.listed {
		c.parents, c.listed = c.slurmFolders(), true
	}
	for _, parent := range c.parents {
		for _, name := range []string{"job_" + job.Job, sluid} {
			if name == "" {
				continue
			}
			inode, failed := c.inode(parent + "/" + name)
			if inode != 0 {
				job.Path, job.Inode = parent+"/"+name, inode
				return job, nil
			}
			err = cmp.Or(err, failed)
		}
	}
	return job, err
}

func (c *Cgroups) inode(cgroup string) (uint64, error) {
	path := c.Root.Path("sys/fs/cgroup", filepath.Clean("/"+cgroup))
	var st unix.Stat_t
	if err := unix.Stat(path, &st); host.Absent(err) {
		return 0, nil
	} else if err != nil {
		return 0, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	// Schedulers leave empty cgroups behind. Only v2 says so in one file.
	if events, err := host.ReadFile(path+"/cgroup.events", 4096); err == nil && bytes.Contains(events, []byte("populated 0")) {
		return 0, nil
	}
	return st.Ino, nil
}

// slurmFolders lists slurmstepd's scopes under v2, and the users' folders under v1. One that
// cannot be listed hides its jobs for a cycle, which ends none.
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
			folders = append(folders, below(top, func(name string) bool { return strings.HasPrefix(name, "uid_") })...)
		}
	}
	return folders
}
