package collector

import (
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

func nvlinkCollector() Collector {
	up := gauge("nvidia_nvlink_up", "Whether the link is active.", "minor", "link")
	transmitted := counter("nvidia_nvlink_transmit_bytes_total", "Payload sent over the link.", "minor", "link")
	received := counter("nvidia_nvlink_receive_bytes_total", "Payload received over the link.", "minor", "link")
	errors := counter("nvidia_nvlink_errors_total", "Errors on the link. type is replay, recovery, crc or, from NVLink 5, packet.", "minor", "link", "type")
	errorRate := gauge("nvidia_nvlink_bit_error_rate", "The highest effective bit error rate among the GPU's links, from NVLink 5 on.", "minor")

	return Collector{
		Name: "nvlink", Help: "state, traffic and errors of each NVLink, and the fabric's state",
		Need:    backend.NeedNVLink,
		Sources: observed.Sources{observed.FromDriver},
		others:  []*metric{up, transmitted, received, errors, errorRate},
		rows: []row{
			gaugeRow(backend.FabricState, "nvidia_fabric_state", "Registration with the NVLink fabric: 1 not started, 2 in progress, 3 completed, 4 failed."),
			gaugeRow(backend.FabricHealth, "nvidia_fabric_health_mask", "The driver's bit mask of the fabric's health, as in nvml.h. The problem fabric_degraded decodes it."),
			gaugeRow(backend.FabricSummary, "nvidia_fabric_health_summary", "The fabric's health: 1 healthy, 2 unhealthy, 3 limited capacity."),
		},
		collect: func(v *fold.View, s *sink) {
			for dev := range v.Up {
				s.noteBroken(up, dev.LinkStatus, dev.Minor)
				s.putReading(errorRate, highestBitErrorRate(dev.Links), dev.Minor, errorRate.with(dev.Minor))
				for i, link := range dev.Links {
					number := strconv.Itoa(i)
					labels := up.with(dev.Minor, number)
					s.putReading(up, link.Up, dev.Minor, labels)
					s.putReading(transmitted, link.Transmitted, dev.Minor, labels)
					s.putReading(received, link.Received, dev.Minor, labels)
					count := func(kind string, r backend.Reading) {
						if s.noteBroken(errors, r.Status, dev.Minor); r.OK() {
							s.add(errors, r.Value, dev.Minor, number, kind)
						}
					}
					count("crc", link.CRCErrors)
					count("packet", link.PacketErrors)
					count("recovery", link.Recoveries)
					count("replay", link.Replays)
				}
			}
		},
	}
}

// highestBitErrorRate has no value if the rate of any link could not be read.
func highestBitErrorRate(links []backend.Link) (highest backend.Reading) {
	for _, link := range links {
		if link.BitErrorRate.Status.Broken() {
			return link.BitErrorRate
		}
		if link.BitErrorRate.OK() {
			highest = backend.Value(max(highest.Value, link.BitErrorRate.Value))
		}
	}
	return highest
}
