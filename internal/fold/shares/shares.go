// Package shares tells from kubelet's device checkpoint into how many shares each GPU is cut,
// and how many of them each container holds.
package shares

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// rememberFor is how long a GPU keeps its number of shares after kubelet stops reporting it.
// kubelet forgets devices while they are unhealthy, and for a moment after its restart.
const rememberFor = 10 * time.Minute

// A Table is saved between cycles. A GPU is keyed by its UUID, or by "minor:N" if the plugin's
// ids have no UUID.
type Table struct {
	PerGPU map[string]int `json:"per_gpu,omitempty"`
	// SilentSince has the time at which kubelet stopped reporting an entry of PerGPU.
	SilentSince map[string]time.Duration `json:"silent_since,omitempty"`

	// Grants is nil if they are unknown. It must not be summed: it includes deleted pods, and
	// init containers share their ids with other containers.
	Grants map[grantKey]int `json:"-"`
}

type grantKey struct{ podUID, container, gpu string }

// Options are the operator's settings.
type Options struct {
	// Default is the number of shares of a GPU for which kubelet reports none.
	Default int
}

// Fold returns the table for the present checkpoint. It does not change the old one.
func Fold(old Table, k *observed.Kubelet, now time.Duration) Table {
	t := Table{PerGPU: map[string]int{}, SilentSince: map[string]time.Duration{}}
	if k.Checkpoint.Stamp != "" {
		sharedGPUs := t.readDevices(&k.Checkpoint, k.SharedResource)
		t.readGrants(&k.Checkpoint, sharedGPUs)
	}
	for gpu, count := range old.PerGPU {
		_, reported := t.PerGPU[gpu]
		silentSince := cmp.Or(old.SilentSince[gpu], now)
		if !reported && now-silentSince < rememberFor {
			t.PerGPU[gpu] = count
			t.SilentSince[gpu] = silentSince
		}
	}
	maps.DeleteFunc(t.PerGPU, func(_ string, count int) bool { return count == 0 })
	return t
}

// readDevices counts the registered shares of each GPU: 0 for one that is registered but not
// shared. It returns the GPU of each of the checkpoint's devices, or "" if its ids are not shares.
func (t *Table) readDevices(checkpoint *observed.GrantTable, sharedResource string) (sharedGPUs []string) {
	type resourceOnGPU struct{ resource, gpu string }
	registered := map[resourceOnGPU]int{}
	sharedGPUs = make([]string, len(checkpoint.Devices))
	for i, d := range checkpoint.Devices {
		gpu := gpuOf(d.DeviceName)
		if gpu == "" {
			continue
		}
		idsAreShares := d.Resource == sharedResource || (sharedResource == "" && d.Shared)
		shares := 0
		if idsAreShares {
			sharedGPUs[i] = gpu
			shares = d.Registered
		}
		if d.Registered > 0 {
			key := resourceOnGPU{d.Resource, gpu}
			registered[key] += shares
			t.PerGPU[gpu] = max(t.PerGPU[gpu], registered[key])
		}
	}
	return sharedGPUs
}

// readGrants counts the shares that each container holds.
func (t *Table) readGrants(checkpoint *observed.GrantTable, sharedGPUs []string) {
	t.Grants = make(map[grantKey]int, len(checkpoint.Grants))
	for i := range checkpoint.Grants {
		grant := &checkpoint.Grants[i]
		if !checkpoint.Has(grant) || sharedGPUs[grant.Device] == "" {
			continue
		}
		gpu := sharedGPUs[grant.Device]
		t.Grants[grantKey{grant.UID, grant.Container, gpu}] += grant.IDs
		_, registered := t.PerGPU[gpu]
		if !registered && !checkpoint.Devices[grant.Device].Shared {
			t.PerGPU[gpu] = 1 // allocated, but unhealthy
		}
	}
}

// gpuOf returns the key of the GPU that a device is, or is a share of, or "". GKE's shares of MIG
// instances count as shares of their GPU.
func gpuOf(name observed.DeviceName) string {
	switch {
	case strings.HasPrefix(name.UUID, "GPU-"):
		return name.UUID
	case name.Minor != "" && (name.Instance == "" || name.Shared):
		return minorKey(name.Minor)
	default:
		return ""
	}
}

func minorKey(minor string) string { return "minor:" + minor }

// Count returns into how many shares a GPU is cut, or 0 if it is not shared. It prefers what
// kubelet reports, then the configured number, then what kubelet reported earlier.
func (t *Table) Count(gpu backend.Identity, configured int) int {
	var reported, remembered int
	for _, key := range []string{gpu.UUID, minorKey(gpu.Minor)} {
		if _, silent := t.SilentSince[key]; silent {
			remembered = max(remembered, t.PerGPU[key])
		} else {
			reported = max(reported, t.PerGPU[key])
		}
	}
	return cmp.Or(reported, configured, remembered)
}

// Granted returns how many shares of a GPU a container holds, if that is known.
func (t *Table) Granted(gpu backend.Identity, podUID, container string) (count int, known bool) {
	byUUID := t.Grants[grantKey{podUID, container, gpu.UUID}]
	byMinor := t.Grants[grantKey{podUID, container, minorKey(gpu.Minor)}]
	return byUUID + byMinor, t.Grants != nil && container != ""
}
