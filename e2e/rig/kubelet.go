package rig

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
)

// CheckpointPath is the path of kubelet's device checkpoint under the root.
const CheckpointPath = "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"

// A Grant is the device ids that kubelet gave to a pod's container.
type Grant struct {
	Pod Pod
	IDs []string
}

// Checkpoint replaces kubelet's checkpoint, in which nvidia.com/gpu has the registered ids, and
// admits the pods of the grants.
func (h *Host) Checkpoint(registered []string, grants ...Grant) {
	const resource = "nvidia.com/gpu"
	var entries []any
	for _, g := range grants {
		h.Admit(g.Pod)
		entries = append(entries, map[string]any{
			"PodUID": g.Pod.UID, "ContainerName": g.Pod.Container, "ResourceName": resource, "DeviceIDs": map[string]any{"-1": g.IDs},
		})
	}
	data := map[string]any{"PodDeviceEntries": entries, "RegisteredDevices": map[string]any{resource: registered}}
	h.Write(CheckpointPath, string(Get(json.Marshal(map[string]any{"Data": data}))))
}

// Admit creates what kubelet creates for a pod before any process runs: its cgroup and its log directory.
func (h *Host) Admit(p Pod) {
	Must(os.MkdirAll(h.Root+"/sys/fs/cgroup"+p.Cgroup(), 0o755))
	Must(os.MkdirAll(fmt.Sprintf("%s/var/log/pods/%s_%s_%s/%s", h.Root, p.Namespace, p.Name, p.UID, p.Container), 0o755))
}

// Finish removes a pod's cgroup. As on a real node, its logs and its entry in the checkpoint stay.
func (h *Host) Finish(p Pod) { h.Remove("sys/fs/cgroup" + filepath.Dir(p.Cgroup())) }
