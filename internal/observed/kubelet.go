package observed

// FromCheckpoint is kubelet's device checkpoint.
const FromCheckpoint Source = "checkpoint"

// Kubelet is what kubelet's files say.
type Kubelet struct {
	// Stamp identifies the checkpoint and the options that it was read with. It is empty if the
	// file was not read. If it is the one that the state has, the maps are left out.
	Stamp string `json:"stamp,omitzero"`
	// PerGPU is 0 for a GPU that is registered, but not shared.
	PerGPU map[string]int `json:"per_gpu,omitzero"`
	Grants map[string]int `json:"grants,omitzero"`
}

// ByMinor names a GPU whose UUID the device plugin does not give.
func ByMinor(minor string) string { return "minor:" + minor }

// GrantKey is the key of Kubelet.Grants.
func GrantKey(podUID, container, gpu string) string { return podUID + "/" + container + "/" + gpu }
