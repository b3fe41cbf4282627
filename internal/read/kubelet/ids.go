package kubelet

import (
	"strings"

	"gpu-textfile-collector/internal/observed"
)

// parsePluginID reads a device id of a device plugin. It is an idParser. The ids of HAMi, Volcano and
// Aliyun begin with a UUID but are not trusted: they are placeholders, and the real grant is in a
// pod annotation.
func parsePluginID(resource, id string) (observed.DeviceName, bool) {
	// NVIDIA's: <UUID>[::<share>]
	if uuid, share, shared := strings.Cut(id, "::"); isUUID(uuid) && (!shared || isNumber(share)) {
		return observed.DeviceName{UUID: uuid, Shared: shared}, true
	}
	// metagpu's: cnvrg-meta-<index>-<share>-<UUID>
	if rest, ok := strings.CutPrefix(id, "cnvrg-meta-"); ok {
		if parts := strings.SplitN(rest, "-", 3); len(parts) == 3 && isUUID(parts[2]) {
			return observed.DeviceName{UUID: parts[2], Shared: true}, true
		}
		return observed.DeviceName{}, true
	}
	// GKE's: nvidia<minor>[/gi<instance>][/vgpu<share>]
	if rest, ok := strings.CutPrefix(id, "nvidia"); ok {
		rest, share, shared := strings.Cut(rest, "/vgpu")
		minor, instance, partitioned := strings.Cut(rest, "/gi")
		if isNumber(minor) && (!partitioned || isNumber(instance)) && (!shared || isNumber(share)) {
			return observed.DeviceName{Minor: minor, Instance: instance, Shared: shared}, true
		}
	}
	// Other resources under nvidia.com are network cards, or GPUs that are passed to a VM.
	hasGPUID := strings.HasPrefix(id, "GPU-") || strings.HasPrefix(id, "MIG-")
	isGPUResource := strings.HasPrefix(resource, "nvidia.com/gpu") || strings.HasPrefix(resource, "nvidia.com/mig-")
	return observed.DeviceName{}, hasGPUID || isGPUResource
}

// parseClaimID reads a device name of NVIDIA's DRA driver. It is an idParser. The forms are:
//
//	gpu-<minor>
//	gpu-<minor>-mig-<profile>-<profile id>-<start>
//	gpu-<minor>-mig-<profile id>-<start>-<size>     up to version 25.8 of that driver
func parseClaimID(_, id string) (observed.DeviceName, bool) {
	parts := strings.Split(id, "-")
	if len(parts) < 2 || parts[0] != "gpu" || !isNumber(parts[1]) {
		return observed.DeviceName{}, true
	}
	name := observed.DeviceName{Minor: parts[1]}
	switch n := len(parts); {
	case n == 2:
		return name, true
	case n < 6 || parts[2] != "mig":
	case n == 6 && isNumber(parts[3]):
		name.ProfileID = parts[3]
		name.Start = parts[4]
	default:
		name.ProfileID = parts[n-2]
		name.Start = parts[n-1]
	}
	if !isNumber(name.ProfileID) || !isNumber(name.Start) {
		return observed.DeviceName{}, true
	}
	return name, true
}

func isUUID(s string) bool {
	return len(s) == 40 && (s[:4] == "GPU-" || s[:4] == "MIG-") && strings.Trim(s[4:], "0123456789abcdef-") == ""
}

func isNumber(s string) bool { return s != "" && len(s) < 10 && strings.Trim(s, "0123456789") == "" }
