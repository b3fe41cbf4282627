package observed

// Node holds the sources that only health rules use. A new one is a Source and a field here.
type Node struct {
	RDMA          []RDMAAdapter `json:"rdma,omitzero"`
	FabricManager FabricManager `json:"fabric_manager,omitzero"`
}

// The sources in Node.
const (
	// FromRDMA is the InfiniBand and RoCE adapters in sysfs.
	FromRDMA Source = "rdma"
	// FromFabricManager is the list of processes, on a host with NVSwitches.
	FromFabricManager Source = "fabric_manager"
)

// FabricManager says whether nv-fabricmanager runs. It is empty on a host without NVSwitches.
type FabricManager struct {
	PID int `json:"pid,omitzero"`
	// Absent is set if it is certain that none runs, and Hidden if not all of the host's processes can be read in /proc.
	Absent bool `json:"absent,omitzero"`
	Hidden bool `json:"hidden,omitzero"`
}

// An RDMAAdapter is a physical function of an InfiniBand or RoCE adapter.
type RDMAAdapter struct {
	Name string `json:"name"`
	// Address is empty for a software device.
	Address string     `json:"address,omitzero" anonymize:"no"`
	Ports   []RDMAPort `json:"ports,omitzero"`
	// Unreadable is set if its ports could not be listed in time.
	Unreadable bool `json:"unreadable,omitzero"`
	// GivenAway is set if a VM or a container has it. It has no ports then.
	GivenAway bool `json:"given_away,omitzero"`
}

// An RDMAPort is one port of an adapter.
type RDMAPort struct {
	Number int `json:"number"`
	// State is the kernel's word, such as DOWN, INIT or ACTIVE. It is empty if it could not be read.
	State    string `json:"state,omitzero" anonymize:"no"`
	Ethernet bool   `json:"ethernet,omitzero"`
	// Rate is that of an active port in Gb/s, or 0 if unknown.
	Rate float64 `json:"rate,omitzero"`
	// Counters holds those of the error counters that an active, expected port has, by the kernel's names.
	Counters map[string]uint64 `json:"counters,omitzero" anonymize:"no"`
	// Garbled is set if the rate or a counter was not in the kernel's format.
	Garbled bool `json:"garbled,omitzero"`
}

// Active reports whether the port can carry traffic.
func (p RDMAPort) Active() bool { return p.State == "ACTIVE" || p.State == "ACTIVE_DEFER" }
