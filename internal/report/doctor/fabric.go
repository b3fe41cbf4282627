package doctor

import (
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/pci"
)

// checkFabric describes what connects the GPUs to each other and to other hosts.
func (c *checkup) checkFabric() {
	o := c.view.Observed
	if o.FabricManager.PID != 0 {
		c.ok("the fabric manager runs (PID %d)", o.FabricManager.PID)
	}
	var active, expected int
	for _, port := range c.view.Health.Ports {
		if port.Active {
			active++
		}
		if port.Expected {
			expected++
		}
	}
	if ports := len(c.view.Health.Ports); ports > 0 && !c.view.Failed(observed.FromRDMA) {
		c.note("RDMA ports: %d of %d are active, and %d are expected to be", active, ports, max(expected, c.Fold.Health.ExpectedRDMAPorts))
	}
	// Only a host with RDMA is surely meant for traffic between devices.
	if active > 0 {
		c.advisePeerSetup(pci.ReadPeerSetup(c.Root, o.Bus))
	}
}

// advisePeerSetup gives only notes, since some hosts need each of these settings.
func (c *checkup) advisePeerSetup(setup pci.PeerSetup) {
	if len(setup.ACSBridges) > 0 {
		c.note("ACS is on at %s, which sends GPUDirect traffic through the CPU;", health.ListSome(setup.ACSBridges, 3))
		c.line("", "turn it off, unless the host runs VMs or its vendor asks for it")
	}
	if setup.TranslatedGPUs > 0 {
		c.note("the IOMMU translates addresses for %d of the GPUs, which can break peer-to-peer copies;", setup.TranslatedGPUs)
		c.line("", "on bare metal other than Grace, boot with iommu=pt")
	}
	if !setup.HasPeerMemory {
		c.note("nvidia-peermem is not loaded; GPUDirect RDMA needs it, unless the open driver uses DMA-BUF")
	}
}
