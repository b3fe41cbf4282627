package observed

import "time"

const (
	// FromCheckpoint is kubelet's device checkpoint.
	FromCheckpoint Source = "checkpoint"
	// FromPods is which pods exist, what they are called, and their DRA claims.
	FromPods Source = "pods"
)

// Kubelet is what kubelet has given to pods. It is saved in the state, so that a cycle reads only what has changed.
type Kubelet struct {
	// Checkpoint has the device plugins' grants, and Claims those of DRA.
	Checkpoint GrantTable `json:"checkpoint,omitzero"`
	Claims     GrantTable `json:"claims,omitzero"`
	// AskedAt is when Claims were last updated.
	AskedAt time.Duration `json:"asked_at_ns,omitzero"`
	// Listed is the number of pods in kubelet's answer.
	Listed int `json:"listed,omitzero"`
	// Unanswered is the error if kubelet did not answer.
	Unanswered string `json:"unanswered,omitzero"`
	// Cgroups is the number of pods that have a cgroup, or -1 if that could not be read. It is 0
	// on a node without grants.
	Cgroups int `json:"cgroups,omitzero"`
	// SharedResource is the only resource whose ids are metagpu's shares, if the operator named one.
	SharedResource string `json:"shared_resource,omitzero"`
}

// A GrantTable says which containers hold which devices.
type GrantTable struct {
	// Stamp identifies the version of the files that the table was read from. It is empty if they
	// cannot be read now, and the table is then the last good one.
	Stamp   string         `json:"stamp,omitzero"`
	Devices []PluginDevice `json:"devices,omitzero"`
	Grants  []Grant        `json:"grants,omitzero"`
}

// A DeviceName is how a plugin's ids name a GPU or a MIG instance: by UUID, or by the GPU's minor
// number. With a minor number, an instance is named by its id, or by its profile and first slice.
// The name of ids that cannot be trusted has no UUID and no minor number.
type DeviceName struct {
	// Resource is what pods ask for, or the DRA driver.
	Resource  string `json:"resource,omitzero"`
	UUID      string `json:"uuid,omitzero"`
	Minor     string `json:"minor,omitzero" anonymize:"no"`
	Instance  string `json:"instance,omitzero" anonymize:"no"`
	ProfileID string `json:"profile_id,omitzero" anonymize:"no"`
	Start     string `json:"start,omitzero" anonymize:"no"`
	// Shared is set if each id is one share of the device.
	Shared bool `json:"shared,omitzero"`
}

// Trusted reports whether the name says which GPU it is.
func (n DeviceName) Trusted() bool { return n.UUID != "" || n.Minor != "" }

// A PluginDevice is a device as kubelet knows it.
type PluginDevice struct {
	DeviceName
	// Registered counts its ids. kubelet forgets them while the device is unhealthy, and for a
	// moment after its own restart.
	Registered int `json:"registered,omitzero"`
}

// A Grant is the ids of one device that one container holds.
type Grant struct {
	// The checkpoint has only the UID, and a claim only the names. The rest is looked up, and may be empty.
	UID       string `json:"uid,omitzero"`
	Namespace string `json:"ns,omitzero"`
	Pod       string `json:"pod,omitzero"`
	Container string `json:"in,omitzero"`
	// Device is an index into the table's Devices.
	Device int `json:"dev,omitzero"`
	// IDs is the number of ids. Reused counts those that an earlier grant of the same pod has too,
	// as when an init container passes its ids on.
	IDs    int `json:"ids"`
	Reused int `json:"reused,omitzero"`
	// Gone is set if the pod has no cgroup. The checkpoint still lists pods that have ended.
	Gone bool `json:"gone,omitzero"`
}

// Has reports whether the grant's device is in the table. It is false only if the state was damaged.
func (t *GrantTable) Has(g *Grant) bool { return g.Device >= 0 && g.Device < len(t.Devices) }
