// Package kubelet reads which devices kubelet has given to which containers.
package kubelet

import (
	"fmt"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// DefaultCheckpoint is where kubelet keeps the file, whatever its --root-dir is.
const DefaultCheckpoint = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"

const checkpointLimit = 32 * host.MiB

// Options say where and what to read.
type Options struct {
	// Checkpoint is the file that the operator named, which must exist.
	Checkpoint string
	// Resource limits the shares to one resource, and admits its whole GPUs as one share each.
	Resource string
}

// Read reads the checkpoint, unless it still has the stamp.
func Read(root host.Root, opt Options, lastStamp string) (observed.Kubelet, error) {
	path := opt.Checkpoint
	if path == "" {
		path = root.Path(DefaultCheckpoint)
	}
	stamp, err := host.Stamp(path)
	if host.Absent(err) && opt.Checkpoint == "" {
		return observed.Kubelet{}, nil
	} else if err != nil {
		return observed.Kubelet{}, err
	}
	if stamp += "/" + opt.Resource; stamp == lastStamp {
		return observed.Kubelet{Stamp: stamp}, nil
	}
	data, err := host.ReadFile(path, checkpointLimit)
	if err != nil {
		return observed.Kubelet{}, err
	}
	k, err := parse(data, opt.Resource)
	if err != nil {
		return observed.Kubelet{}, fmt.Errorf("read %s: %w", path, err)
	}
	k.Stamp = stamp
	return k, nil
}
