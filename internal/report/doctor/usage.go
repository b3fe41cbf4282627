package doctor

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/records"
)

func (c *checkup) checkUsage() {
	c.section("\nUsage records")
	if !c.Fold.Usage {
		c.note("none are kept: --no-usage")
		return
	}
	if !c.uses(observed.FromAccounts) {
		c.note("none are kept: they need the energy or the workload collector")
		return
	}

	c.suggestProfiling()

	const fix = "repair the directory, or pass --data.directory or --no-usage; the service then writes what has waited"
	dir := records.Dir(c.DataDir)
	nearest, info, err := nearestExisting(dir)
	var disk unix.Statfs_t
	if err == nil {
		disk, err = writableDisk(nearest)
	}

	logged := c.state.Logged[records.NoticeKey]
	switch {
	case logged != "":
		c.problem(logged, fix)
	case os.IsPermission(err):
		c.problem(fmt.Sprintf("cannot write to %s: %v", dir, host.Cause(err)), "run as root, or pass --data.directory")
	case err != nil:
		c.problem(fmt.Sprintf("cannot write to %s: %v", dir, host.Cause(err)), fix)
	case disk.Blocks > 0 && disk.Bfree == 0:
		c.problem("the disk of "+dir+" is full", fix)
	case nearest != dir:
		c.ok("the directory will be %s", dir)
	default:
		c.ok("the directory is %s, last written %v ago", dir, time.Since(info.ModTime()).Round(time.Second))
		if info.Mode()&0o005 != 0 {
			c.note("every user can open it, and the records name everyone")
		}
	}
	if disk.Type == unix.TMPFS_MAGIC {
		c.note("it is in memory, so a reboot clears it; --data.directory names one on a disk")
	}
}

// nearestExisting returns the path or, if that does not exist, its nearest parent that does.
func nearestExisting(path string) (string, os.FileInfo, error) {
	info, err := os.Stat(path)
	if parent := filepath.Dir(path); os.IsNotExist(err) && parent != path {
		return nearestExisting(parent)
	}
	return path, info, err
}

// writableDisk returns the file system of a directory, or why this user cannot write there.
func writableDisk(dir string) (disk unix.Statfs_t, err error) {
	if err := unix.Access(dir+"/.", unix.W_OK); err != nil {
		return disk, err
	}
	err = unix.Statfs(dir, &disk)
	return disk, err
}

func (c *checkup) suggestProfiling() {
	isDivided := func(dev backend.Device) bool { return len(dev.Instances) > 1 }
	if c.profiling || !slices.ContainsFunc(c.view.Snapshot.Devices, isDivided) {
		return
	}
	c.note("MIG instances have no utilization or idle time, and their energy is a guess by slices;")
	c.line("", "--collector.profiling measures them (before Hopper, with --backend=dcgm)")
}
