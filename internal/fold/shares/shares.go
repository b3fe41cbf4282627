// Package shares reads from kubelet's device checkpoint into how many shares each GPU is cut,
// and how many of them each container holds.
package shares

import (
	"fmt"
	"maps"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

// DefaultCheckpoint is where kubelet keeps the file, whatever its --root-dir is.
const DefaultCheckpoint = "/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"

const checkpointLimit = 32 * host.MiB

// A Table is the part of the checkpoint that matters here. It is saved between cycles. A GPU
// is named by its UUID or, where the plugin knows no better, by "minor:N".
type Table struct {
	// Stamp identifies the file and options that the table was made from. It is empty if the
	// file was not read, and the grants are then unknown.
	Stamp string `json:"stamp,omitempty"`
	// PerGPU keeps its last good figure: kubelet forgets devices while they are unhealthy,
	// and for a moment after its restart.
	PerGPU map[string]int `json:"per_gpu,omitempty"`
	// Grants is keyed by pod UID, container name and GPU. It outlives pods, and init
	// containers overlap others, so it is only ever looked up, never summed.
	Grants map[string]int `json:"grants,omitempty"`
}

// Options say where and what to read.
type Options struct {
	Path string
	// Required makes a missing file an error.
	Required bool
	// Resource limits the table to one resource, and admits its whole GPUs as one share each.
	Resource string
}

// Refresh returns the table for the file as it is now. It reads the file only if that has
// changed. With an error, it still returns the last good shares per GPU.
func Refresh(old Table, opt Options) (Table, error) {
	unread := Table{PerGPU: old.PerGPU}
	stamp, err := host.Stamp(opt.Path)
	if host.Absent(err) && !opt.Required {
		return unread, nil
	} else if err != nil {
		return unread, err
	}
	if stamp += "/" + opt.Resource; stamp == old.Stamp {
		return old, nil
	}
	data, err := host.ReadFile(opt.Path, checkpointLimit)
	if err != nil {
		return unread, err
	}
	t, err := parse(data, opt.Resource)
	if err != nil {
		return unread, fmt.Errorf("read %s: %w", opt.Path, err)
	}
	for gpu, count := range old.PerGPU {
		if _, registered := t.PerGPU[gpu]; !registered {
			t.PerGPU[gpu] = count
		}
	}
	maps.DeleteFunc(t.PerGPU, func(_ string, count int) bool { return count == 0 })
	t.Stamp = stamp
	return t, nil
}

// Count returns into how many shares a GPU is cut, or 0 if it is not shared.
func (t *Table) Count(gpu backend.Identity) int {
	return max(t.PerGPU[gpu.UUID], t.PerGPU[byMinor(gpu.Minor)])
}

// Granted returns how many shares of a GPU a container holds, if that is known.
func (t *Table) Granted(gpu backend.Identity, podUID, container string) (count int, known bool) {
	count = t.Grants[grantKey(podUID, container, gpu.UUID)] + t.Grants[grantKey(podUID, container, byMinor(gpu.Minor))]
	return count, t.Stamp != "" && container != ""
}

func byMinor(minor string) string { return "minor:" + minor }

func grantKey(podUID, container, gpu string) string { return podUID + "/" + container + "/" + gpu }
