// Package shares tells from kubelet's device checkpoint into how many shares each GPU is cut,
// and how many of them each container holds.
package shares

import (
	"cmp"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// memory is how long a GPU keeps its number of shares once kubelet no longer gives one. kubelet
// forgets devices while they are unhealthy, and for a moment after its restart.
const memory = 10 * time.Minute

// A Table is saved between cycles. A GPU is named by its UUID or, where the plugin knows no
// better, by "minor:N".
type Table struct {
	PerGPU map[string]int `json:"per_gpu,omitempty"`
	// SilentSince says since when a figure in PerGPU has been only a memory.
	SilentSince map[string]time.Duration `json:"silent_since,omitempty"`

	// Grants is nil if they are unknown. It outlives pods, and init containers overlap others,
	// so it is only ever looked up, never summed.
	Grants map[grantKey]int `json:"-"`
}

type grantKey struct{ podUID, container, gpu string }

// Options are the operator's choices.
type Options struct {
	// Default is the number of shares of a GPU where kubelet does not say.
	Default int
}

// Fold returns the table for the checkpoint as it is now, and leaves the old one as it is.
func Fold(old Table, k *observed.Kubelet, now time.Duration) Table {
	t := Table{PerGPU: map[string]int{}, SilentSince: map[string]time.Duration{}}
	if k.Checkpoint.Stamp != "" {
		t.read(&k.Checkpoint, k.SharedResource)
	}
	for gpu, count := range old.PerGPU {
		since := cmp.Or(old.SilentSince[gpu], now)
		if _, said := t.PerGPU[gpu]; !said && now-since < memory {
			t.PerGPU[gpu], t.SilentSince[gpu] = count, since
		}
	}
	for gpu, count := range t.PerGPU {
		if count == 0 {
			delete(t.PerGPU, gpu)
		}
	}
	return t
}

// read gives 0 shares to a GPU that is registered, but not shared.
func (t *Table) read(checkpoint *observed.GrantTable, resource string) {
	counted := make([]string, len(checkpoint.Devices)) // the GPU of each device whose ids are shares
	registered := map[[2]string]int{}
	for i, d := range checkpoint.Devices {
		gpu, shares := gpuOf(d.DeviceName), 0
		if gpu != "" && (d.Resource == resource || resource == "" && d.Shared) {
			counted[i], shares = gpu, d.Registered
		}
		if key := [2]string{d.Resource, gpu}; gpu != "" && d.Registered > 0 {
			registered[key] += shares
			t.PerGPU[gpu] = max(t.PerGPU[gpu], registered[key])
		}
	}
	t.Grants = make(map[grantKey]int, len(checkpoint.Grants))
	for i := range checkpoint.Grants {
		g := &checkpoint.Grants[i]
		if !checkpoint.Has(g) || counted[g.Device] == "" {
			continue
		}
		gpu := counted[g.Device]
		t.Grants[grantKey{g.UID, g.Container, gpu}] += g.IDs
		if _, said := t.PerGPU[gpu]; !said && !checkpoint.Devices[g.Device].Shared {
			t.PerGPU[gpu] = 1 // allocated, but unhealthy
		}
	}
}

// gpuOf returns the GPU that a device is or is a share of, or "". GKE's shares of MIG instances
// count as shares of their GPU.
func gpuOf(name observed.DeviceName) string {
	switch {
	case strings.HasPrefix(name.UUID, "GPU-"):
		return name.UUID
	case name.Minor != "" && (name.Instance == "" || name.Shared):
		return byMinor(name.Minor)
	default:
		return ""
	}
}

func byMinor(minor string) string { return "minor:" + minor }

// Count returns into how many shares a GPU is cut, or 0 if it is not shared. The operator's
// figure comes after kubelet's, and before a memory.
func (t *Table) Count(gpu backend.Identity, operators int) int {
	var said, remembered int
	for _, key := range []string{gpu.UUID, byMinor(gpu.Minor)} {
		if _, silent := t.SilentSince[key]; silent {
			remembered = max(remembered, t.PerGPU[key])
		} else {
			said = max(said, t.PerGPU[key])
		}
	}
	return cmp.Or(said, operators, remembered)
}

// Granted returns how many shares of a GPU a container holds, if that is known.
func (t *Table) Granted(gpu backend.Identity, podUID, container string) (count int, known bool) {
	count = t.Grants[grantKey{podUID, container, gpu.UUID}] + t.Grants[grantKey{podUID, container, byMinor(gpu.Minor)}]
	return count, t.Grants != nil && container != ""
}
