package collector

import (
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
)

func healthCollector() Collector {
	status := gauge("nvidia_health_status",
		"Whether the GPU is fit for work: 0 ok, 1 warning, 2 critical. While the host or an RDMA adapter has a problem, a series with empty labels says so.",
		"minor", "uuid", "pci_bus_id")
	problem := gauge("nvidia_health_problem",
		"A problem of a GPU or, with empty GPU labels, of the host. An RDMA adapter's has only its pci_bus_id. Present only while it lasts. action is inspect, reset, reboot or replace.",
		"minor", "uuid", "pci_bus_id", "problem", "severity", "action")
	info := gauge("nvidia_health_problem_info",
		"The details of a problem, for an alert's text. gpu_name, cause, next_step and users are as when it started. xid lists the codes of the problem xid, and reason is that of nvidia_error.",
		"minor", "uuid", "pci_bus_id", "problem", "severity", "action", "gpu_name", "cause", "next_step", "users", "xid", "reason")
	asleep := gauge("nvidia_device_asleep", "The GPU is left to sleep under --backend.let-sleep, and has no readings. Present only while it is.", "minor")

	return Collector{
		Name: "health", Help: "the verdict on what the other collectors read, the PCI bus, and the fault history",
		Need:     backend.NeedExcluded,
		Sources:  observed.Sources{observed.FromBus, observed.FromHistory},
		Optional: sourcesOfRulesAlone(),
		others:   []*metric{status, problem, info, asleep},
		collect: func(v *fold.View, s *sink) {
			for _, g := range v.Health.GPUs {
				if !g.Unknown && g.UUID+g.Address != "" {
					s.add(status, float64(g.Status), g.Minor, g.UUID, g.Address)
				}
			}
			for _, p := range v.Health.Problems {
				labels := []string{p.Minor, p.UUID, p.Address, p.Name, p.Severity.String(), string(p.Action)}
				details := []string{p.Start.Device, p.Start.Cause, p.Start.Advice, p.Start.Users, p.Xids, string(p.Reason)}
				s.add(problem, 1, labels...)
				s.add(info, 1, slices.Concat(labels, details)...)
				// A GPU that has never said who it is has the labels of the host. The worst comes first, and stays.
				if p.Adapter != "" || p.UUID+p.Address == "" {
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

// sourcesOfRulesAlone leaves out the rules' sources that another collector switches on and off.
func sourcesOfRulesAlone() observed.Sources {
	switched := slices.Concat(xidCollector().Sources, rdmaCollector().Sources)
	return slices.DeleteFunc(health.Sources(), switched.Has)
}
