package observed

import (
	"fmt"
	"strconv"
	"strings"
)

// The sources of the verdict.
const (
	// FromBus is the PCI bus in sysfs.
	FromBus Source = "bus"
	// FromHistory is what the data folder keeps of the GPUs' health.
	FromHistory Source = "history"
)

// Bus is what sysfs says of the NVIDIA GPUs on the PCI bus.
type Bus struct {
	// Stamp changes when any PCI device comes or goes. It is empty if the bus is unknown.
	Stamp string   `json:"stamp,omitzero" anonymize:"no"`
	GPUs  []BusGPU `json:"gpus,omitzero"`
	// Confined is set if this process is kept from some GPU's device file, as in a Slurm job.
	// The driver does not count such a GPU.
	Confined bool `json:"confined,omitzero"`
}

// A BusGPU is a physical NVIDIA GPU on the bus.
type BusGPU struct {
	Address string `json:"address" anonymize:"no"`
	// Driver is the kernel driver that has it or is meant to, or empty.
	Driver string `json:"driver,omitzero" anonymize:"no"`
	// Errors counts its uncorrectable PCIe errors since boot.
	Errors uint64 `json:"errors,omitzero"`
	// MaySleep is set if the kernel may suspend it when it is idle, and Suspended if it has.
	MaySleep  bool `json:"may_sleep,omitzero"`
	Suspended bool `json:"suspended,omitzero"`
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
	var n [4]uint64
	for i, bits := range []int{32, 8, 8, 3} {
		var err error
		if n[i], err = strconv.ParseUint(parts[i], 16, bits); err != nil {
			return "", false
		}
	}
	return fmt.Sprintf("%08X:%02X:%02X.%X", n[0], n[1], n[2], n[3]), true
}
