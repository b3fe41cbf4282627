package observed

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The sources that every verdict needs.
const (
	// FromBus is the PCI bus in sysfs.
	FromBus Source = "bus"
	// FromHistory is what the data directory keeps of the host's health.
	FromHistory Source = "history"
)

// Bus is what sysfs says of the NVIDIA devices on the PCI bus.
type Bus struct {
	// Stamp changes when any PCI device comes or goes. It is empty if the bus is unknown.
	Stamp    string      `json:"stamp,omitzero" anonymize:"no"`
	GPUs     []BusGPU    `json:"gpus,omitzero"`
	Switches []BusSwitch `json:"switches,omitzero"`
	// Confined is set if this process cannot use some GPU's device file, as in a Slurm job or a
	// container. The driver does not count such a GPU. UsableMinors then lists the others.
	Confined     bool     `json:"confined,omitzero"`
	UsableMinors []string `json:"usable_minors,omitzero" anonymize:"no"`
}

// A BusGPU is a physical NVIDIA GPU on the bus.
type BusGPU struct {
	Address string `json:"address" anonymize:"no"`
	// Driver is the kernel driver that has it or is meant to, or empty.
	Driver string `json:"driver,omitzero" anonymize:"no"`
	// Errors counts its uncorrectable PCIe errors since boot, and BridgeErrors those of the bridges above it.
	Errors       uint64 `json:"errors,omitzero"`
	BridgeErrors uint64 `json:"bridge_errors,omitzero"`
	// ErrorsUnreadable is set if one of those counts is missing from the sums.
	ErrorsUnreadable bool `json:"errors_unreadable,omitzero"`
	// MaySleep is set if the kernel may suspend it when it is idle, and Suspended if it has.
	MaySleep  bool `json:"may_sleep,omitzero"`
	Suspended bool `json:"suspended,omitzero"`
}

// A BusSwitch is an NVSwitch on the bus. Boards after Hopper show none.
type BusSwitch struct {
	Address string `json:"address" anonymize:"no"`
	Driver  string `json:"driver,omitzero" anonymize:"no"`
}

// NVIDIADriver is the name of the kernel driver that NVML speaks to.
const NVIDIADriver = "nvidia"

// GivenAway reports whether another driver has the GPU, as when it is passed to a VM.
func (g BusGPU) GivenAway() bool { return g.Driver != "" && g.Driver != NVIDIADriver }

// At returns the GPU at an address.
func (b Bus) At(address string) (BusGPU, bool) {
	for _, g := range b.GPUs {
		if strings.EqualFold(g.Address, address) {
			return g, true
		}
	}
	return BusGPU{}, false
}

// GivenAway reports whether another driver has the GPU at an address.
func (b Bus) GivenAway(address string) bool {
	g, _ := b.At(address)
	return g.GivenAway()
}

// HasSwitches reports whether the host has NVSwitches that it has not passed to a VM.
func (b Bus) HasSwitches() bool {
	return slices.ContainsFunc(b.Switches, func(s BusSwitch) bool { return s.Driver == "" || strings.HasPrefix(s.Driver, NVIDIADriver) })
}

// PCIAddress spells an address as nvidia-smi does. Xid lines leave out the function.
func PCIAddress(s string) (string, bool) {
	s, function, dotted := strings.Cut(s, ".")
	if !dotted {
		function = "0"
	}
	parts := append(strings.SplitN(s, ":", 4), function)
	if len(parts) != 4 {
		return "", false
	}
	var numbers [4]uint64
	for i, bits := range []int{32, 8, 8, 3} {
		number, err := strconv.ParseUint(parts[i], 16, bits)
		if err != nil {
			return "", false
		}
		numbers[i] = number
	}
	return fmt.Sprintf("%08X:%02X:%02X.%X", numbers[0], numbers[1], numbers[2], numbers[3]), true
}
