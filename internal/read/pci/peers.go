package pci

import (
	"encoding/binary"
	"path/filepath"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

// PeerSetup is what can slow down direct traffic between GPUs and RDMA adapters. Some hosts need
// these settings, so they are advice and no part of the verdict.
type PeerSetup struct {
	// ACSBridges lists the ports of PCIe switches above a GPU that send peer traffic through the CPU.
	// Only root can see that.
	ACSBridges []string
	// TranslatedGPUs counts the GPUs whose addresses the IOMMU translates.
	TranslatedGPUs int
	HasPeerMemory  bool
}

// ReadPeerSetup leaves out whatever it cannot read.
func ReadPeerSetup(root host.Root, bus observed.Bus) PeerSetup {
	setup := PeerSetup{
		HasPeerMemory: exists(root.Path("sys/module/nvidia_peermem/version")) || exists(root.Path("sys/kernel/mm/memory_peers/nv_mem/version")),
	}
	for _, g := range bus.GPUs {
		if g.GivenAway() {
			continue
		}
		d := deviceAt(root, g.Address)
		if strings.HasPrefix(d.text("iommu_group/type"), "DMA") {
			setup.TranslatedGPUs++
		}
		bridges := d.bridges()
		belowRootPort := bridges[:max(len(bridges)-1, 0)]
		for _, bridge := range belowRootPort {
			config, _ := host.ReadFile(filepath.Join(bridge, "config"), fileLimit)
			if hasACS(config) && !slices.Contains(setup.ACSBridges, filepath.Base(bridge)) {
				setup.ACSBridges = append(setup.ACSBridges, filepath.Base(bridge))
			}
		}
	}
	return setup
}

// hasACS walks the extended capabilities in a device's configuration space.
func hasACS(config []byte) bool {
	const (
		firstCapability = 0x100
		acsID           = 0x000d
		controlOffset   = 6
		// Source validation, and the redirection of requests and of completions.
		controlBits = 0x1 | 0x4 | 0x8
	)
	offset := firstCapability
	for range len(config) / 4 { // a damaged list may loop
		if offset < firstCapability || offset+controlOffset+2 > len(config) {
			break
		}
		header := binary.LittleEndian.Uint32(config[offset:])
		if header&0xffff == acsID {
			return binary.LittleEndian.Uint16(config[offset+controlOffset:])&controlBits != 0
		}
		offset = int(header >> 20)
	}
	return false
}
