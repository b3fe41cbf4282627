package collector

import (
	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

func pcieCollector() Collector {
	return Collector{
		Name: "pcie", Help: "PCIe link and throughput; the throughput takes 40 ms to sample",
		Need:    backend.NeedPCIe,
		Sources: observed.Sources{observed.FromDriver},
		rows: []row{
			classic(backend.PCIeGeneration, "nvidia_pcie_link_generation", "PCIe generation in use. An idle GPU may lower it."),
			classic(backend.PCIeWidth, "nvidia_pcie_link_width", "PCIe lanes in use."),
			gaugeRow(backend.PCIeGenerationMax, "nvidia_pcie_link_generation_max", "Highest PCIe generation of the GPU and its slot together."),
			gaugeRow(backend.PCIeWidthMax, "nvidia_pcie_link_width_max", "Most PCIe lanes of the GPU and its slot together."),
			classic(backend.PCIeTransmit, "nvidia_pcie_tx_throughput_kb", "PCIe traffic from the GPU, in KB/s."),
			classic(backend.PCIeReceive, "nvidia_pcie_rx_throughput_kb", "PCIe traffic to the GPU, in KB/s."),
			counterRow(backend.PCIeReplays, "nvidia_pcie_replays_total", "PCIe packets that had to be sent again."),
		},
	}
}
