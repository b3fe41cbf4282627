package collector

import (
	"strconv"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

func rdmaCollector() Collector {
	expected := gauge("nvidia_rdma_port_expected",
		"Whether the port has been active for 5 minutes in any boot, so that it is a problem if it goes down. node_exporter has its state, rate and counters.",
		"device", "port", "pci_bus_id")

	return Collector{
		Name: "rdma", Help: "InfiniBand and RoCE ports, for the health collector's verdict",
		Sources: observed.Sources{observed.FromRDMA},
		others:  []*metric{expected},
		collect: func(v *fold.View, s *sink) {
			for _, port := range v.Health.Ports {
				s.add(expected, truth(port.Expected), port.Adapter, strconv.Itoa(port.Number), port.Address)
			}
		},
	}
}
