// Package shares keeps from kubelet's device checkpoint into how many shares each GPU is cut,
// and how many of them each container holds.
package shares

import (
	"maps"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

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

// Options are the operator's choices.
type Options struct {
	// Default is the number of shares of a GPU where kubelet does not say.
	Default int
}

// Fold returns the table for the checkpoint as it is now, and leaves the old one as it is.
func Fold(old Table, read observed.Kubelet) Table {
	switch read.Stamp {
	case "":
		return Table{PerGPU: old.PerGPU}
	case old.Stamp:
		return old
	}
	t := Table{Stamp: read.Stamp, PerGPU: map[string]int{}, Grants: read.Grants}
	maps.Copy(t.PerGPU, old.PerGPU)
	maps.Copy(t.PerGPU, read.PerGPU)
	maps.DeleteFunc(t.PerGPU, func(_ string, count int) bool { return count == 0 })
	return t
}

// Count returns into how many shares a GPU is cut, or 0 if it is not shared.
func (t *Table) Count(gpu backend.Identity) int {
	return max(t.PerGPU[gpu.UUID], t.PerGPU[observed.ByMinor(gpu.Minor)])
}

// Granted returns how many shares of a GPU a container holds, if that is known.
func (t *Table) Granted(gpu backend.Identity, podUID, container string) (count int, known bool) {
	count = t.Grants[observed.GrantKey(podUID, container, gpu.UUID)] + t.Grants[observed.GrantKey(podUID, container, observed.ByMinor(gpu.Minor))]
	return count, t.Stamp != "" && container != ""
}
