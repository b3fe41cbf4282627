// Package kubelet reads which devices kubelet has given to which containers.
package kubelet

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	defaultDir     = "/var/lib/kubelet"
	checkpointFile = "device-plugins/kubelet_internal_checkpoint"
	// DefaultCheckpoint is where kubelet keeps the file, whatever its --root-dir is.
	DefaultCheckpoint = defaultDir + "/" + checkpointFile
)

// Options say where and what to read.
type Options struct {
	// Checkpoint is the file that the operator named, which must exist.
	Checkpoint string
	// Resource limits the shares to one resource. A whole GPU of that resource counts as one share.
	Resource string
}

// A Result holds what could be read, and the errors for the rest.
type Result struct {
	observed.Kubelet
	CheckpointErr, ClaimsErr, CgroupsErr, NamesErr error
}

// Read returns an updated copy of the last reading. A source that cannot be read keeps its last
// grants: a pod holds them until its cgroup is removed. Without withPods, only the checkpoint is
// read. The context only cancels the wait for kubelet's answer.
func Read(ctx context.Context, root host.Root, opt Options, last observed.Kubelet, withPods bool, now time.Duration) Result {
	r := Result{Kubelet: last}
	r.SharedResource = opt.Resource
	r.Checkpoint.Grants = slices.Clone(last.Checkpoint.Grants)
	r.Claims.Grants = slices.Clone(last.Claims.Grants)

	dirs := findDirs(root)
	if withPods {
		r.readClaims(ctx, dirs, now)
	}
	r.readCheckpoint(dirs, opt.Checkpoint)
	if withPods {
		r.findPods(root, last.Claims.Grants)
	}
	return r
}

// findDirs returns those of kubelet's possible directories that exist. MicroK8s links the usual
// path to its own, but that link is absolute, and so does not work under a root prefix.
func findDirs(root host.Root) (found []string) {
	for _, dir := range []string{defaultDir, "/var/snap/microk8s/common/var/lib/kubelet", "/var/lib/k0s/kubelet"} {
		if _, err := os.Stat(root.Path(dir)); !host.Absent(err) {
			found = append(found, root.Path(dir))
		}
	}
	return found
}

// dirWithNewest returns the directory with the newest copy of a file, or "" if none has it.
// Another Kubernetes distribution may have left an old copy behind.
func dirWithNewest(dirs []string, file string) (found string) {
	var newest fs.FileInfo
	for _, dir := range dirs {
		info, err := os.Stat(dir + "/" + file)
		switch {
		case err == nil && (newest == nil || info.ModTime().After(newest.ModTime())):
			found = dir
			newest = info
		case err != nil && !host.Absent(err) && found == "":
			found = dir // the caller's read will report the error
		}
	}
	return found
}
