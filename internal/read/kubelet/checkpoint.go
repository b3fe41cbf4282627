package kubelet

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// checkpoint leaves out AllocResp on purpose: it holds the containers' environment, tokens included.
type checkpoint struct {
	Data *struct {
		PodDeviceEntries []struct {
			PodUID, ContainerName, ResourceName string
			DeviceIDs                           deviceIDs
		}
		RegisteredDevices map[string][]string
	}
}

// deviceIDs is an array up to Kubernetes 1.19, and a map by NUMA node after that.
type deviceIDs []string

func (ids *deviceIDs) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]string)(ids))
	}
	var byNode map[string][]string
	err := json.Unmarshal(data, &byNode)
	for _, list := range byNode {
		*ids = append(*ids, list...)
	}
	return err
}

// parse makes a table of a checkpoint. A GPU that is registered but not shared has 0 shares.
func parse(data []byte, resource string) (observed.Kubelet, error) {
	var c checkpoint
	if err := host.DecodeJSON(data, &c); err != nil {
		return observed.Kubelet{}, err
	}
	if c.Data == nil {
		return observed.Kubelet{}, errors.New("not a device checkpoint: it has no Data")
	}

	t := observed.Kubelet{PerGPU: map[string]int{}, Grants: map[string]int{}}
	// visit calls f for each distinct id that names a GPU, with the shares that it stands for.
	visit := func(name string, ids []string, f func(gpu string, shares int, whole bool)) {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
			switch gpu, whole := parseID(id); {
			case gpu == "":
			case name == resource || (resource == "" && !whole):
				f(gpu, 1, whole)
			default:
				f(gpu, 0, whole)
			}
		}
	}
	for name, ids := range c.Data.RegisteredDevices {
		counts := map[string]int{}
		visit(name, ids, func(gpu string, shares int, _ bool) { counts[gpu] += shares })
		for gpu, count := range counts {
			t.PerGPU[gpu] = max(t.PerGPU[gpu], count)
		}
	}
	for _, e := range c.Data.PodDeviceEntries {
		visit(e.ResourceName, e.DeviceIDs, func(gpu string, shares int, whole bool) {
			if shares == 0 {
				return
			}
			t.Grants[observed.GrantKey(e.PodUID, e.ContainerName, gpu)] += shares
			if _, registered := t.PerGPU[gpu]; whole && !registered {
				t.PerGPU[gpu] = 1 // allocated, but unhealthy
			}
		})
	}
	return t, nil
}

// parseID returns the GPU that a device id names, or "", and whether the id is all of that GPU.
// HAMi's, Volcano's and Aliyun's ids name none: their grants are in pod annotations.
func parseID(id string) (gpu string, whole bool) {
	if rest, ok := strings.CutPrefix(id, "nvidia"); ok { // GKE: nvidia<N>[/gi<K>]/vgpu<M>
		parts := strings.Split(rest, "/")
		share, shared := strings.CutPrefix(parts[len(parts)-1], "vgpu")
		if isNumber(parts[0]) && (len(parts) == 1 || (shared && isNumber(share) && len(parts) <= 3)) {
			return observed.ByMinor(parts[0]), len(parts) == 1
		}
		return "", false
	}
	if rest, ok := strings.CutPrefix(id, "cnvrg-meta-"); ok { // metagpu: <index>-<n>-<UUID>
		if parts := strings.SplitN(rest, "-", 3); len(parts) == 3 && isUUID(parts[2]) {
			return parts[2], false
		}
		return "", false
	}
	if uuid, replica, shared := strings.Cut(id, "::"); isUUID(uuid) && (!shared || isNumber(replica)) {
		return uuid, !shared
	}
	return "", false
}

func isUUID(s string) bool {
	digits, ok := strings.CutPrefix(s, "GPU-")
	return ok && len(digits) == 36 && strings.Trim(digits, "0123456789abcdef-") == ""
}

func isNumber(s string) bool { return s != "" && len(s) < 10 && strings.Trim(s, "0123456789") == "" }
