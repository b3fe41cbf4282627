package collector

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

func healthCollector() Collector {
	status := gauge("nvidia_health_status",
		"Whether the GPU is fit for work: 0 ok, 1 warning, 2 critical. While the whole host has a problem, a series with empty labels says so.",
		"minor", "uuid", "pci_bus_id")
	problem := gauge("nvidia_health_problem",
		"A problem of a GPU or, with empty GPU labels, of the host. Present only while it lasts. action is inspect, reset, reboot or replace.",
		"minor", "uuid", "pci_bus_id", "problem", "severity", "action")
	asleep := gauge("nvidia_device_asleep", "The GPU is left to sleep under --backend.let-sleep, and has no readings. Present only while it is.", "minor")

	return Collector{
		Name: "health", Help: "the verdict on what the other collectors read, the PCI bus, and the fault history",
		Sources: observed.Sources{observed.FromBus, observed.FromHistory},
		others:  []*metric{status, problem, asleep},
		collect: func(v *fold.View, s *sink) {
			for _, g := range v.Health.GPUs {
				if !g.Unknown && g.UUID+g.Address != "" {
					s.add(status, float64(g.Status), g.Minor, g.UUID, g.Address)
				}
			}
			// A GPU that has never said who it is has the labels of the host. The worst comes first, and stays.
			for _, p := range v.Health.Problems {
				s.add(problem, 1, p.Minor, p.UUID, p.Address, p.Name, p.Severity.String(), string(p.Action))
				if p.UUID+p.Address == "" {
					s.add(status, float64(p.Severity), p.Minor, "", "")
				}
			}
			for i := range v.Snapshot.Devices {
				if dev := &v.Snapshot.Devices[i]; dev.Asleep {
					s.add(asleep, 1, dev.Minor)
				}
			}
		},
	}
}
