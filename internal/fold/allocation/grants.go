package allocation

import "gpu-textfile-collector/internal/fold/roster"

// Grants is what kubelet has given to pods.
type Grants struct {
	List   []Grant
	Known  bool
	Unsure map[string]bool
}

// A Grant is one pod's part of one device.
type Grant struct {
	Namespace, Pod, UID, Container string
	Device                         roster.DeviceID
	Ratio                          float64
}
