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
	defaultFolder  = "/var/lib/kubelet"
	checkpointFile = "device-plugins/kubelet_internal_checkpoint"
	// DefaultCheckpoint is where kubelet keeps the file, whatever its --root-dir is.
	DefaultCheckpoint = defaultFolder + "/" + checkpointFile
)

// Options say where and what to read.
type Options struct {
	// Checkpoint is the file that the operator named, which must exist.
	Checkpoint string
	// Resource limits the shares to one resource, and admits its whole GPUs as one share each.
	Resource string
}

// A Result is what could be read, and why the rest could not.
type Result struct {
	observed.Kubelet
	CheckpointErr, ClaimsErr, CgroupsErr, NamesErr error
}

// Read brings the last reading up to date, and leaves that one as it is. What cannot be read
// keeps its last grants: a pod holds them until its cgroup goes. Without withPods it reads
// only the checkpoint. The context ends the wait for kubelet's answer, and nothing else.
func Read(ctx context.Context, root host.Root, opt Options, last observed.Kubelet, withPods bool, now time.Duration) Result {
	r := Result{Kubelet: last}
	r.SharedResource = opt.Resource
	r.Checkpoint.Grants, r.Claims.Grants = slices.Clone(last.Checkpoint.Grants), slices.Clone(last.Claims.Grants)

	folders := findFolders(root)
	if withPods {
		r.readClaims(ctx, folders, now)
	}
	r.readCheckpoint(folders, opt.Checkpoint)
	if withPods {
		r.findPods(root, last.Claims.Grants)
	}
	return r
}

// findFolders returns those of kubelet's folders that exist. MicroK8s links the usual one to
// its own, but that link leads astray under a root prefix.
func findFolders(root host.Root) (found []string) {
	for _, folder := range []string{defaultFolder, "/var/snap/microk8s/common/var/lib/kubelet", "/var/lib/k0s/kubelet"} {
		if _, err := os.Stat(root.Path(folder)); !host.Absent(err) {
			found = append(found, root.Path(folder))
		}
	}
	return found
}

// newest returns the folder in which the file is newest, since another distribution may have left
// one behind. It returns "" if none has it.
func newest(folders []string, file string) (found string) {
	var best fs.FileInfo
	for _, folder := range folders {
		switch info, err := os.Stat(folder + "/" + file); {
		case err == nil && (best == nil || info.ModTime().After(best.ModTime())):
			found, best = folder, info
		case err != nil && !host.Absent(err) && found == "":
			found = folder // reading it will say what is wrong
		}
	}
	return found
}
