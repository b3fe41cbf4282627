package collector

import (
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

var (
	nvlinkUp      = gauge("nvidia_nvlink_up", "Whether the link is active.", "minor", "link")
	nvlinkUpCount = gauge("nvidia_nvlink_links_up",
		"How many of the GPU's links are active. With --collector.nvlink.detail=gpu it replaces nvidia_nvlink_up, and the counters are sums with an empty link.", "minor")
	nvlinkTransmitted = counter("nvidia_nvlink_transmit_bytes_total", "Payload sent over the link.", "minor", "link")
	nvlinkReceived    = counter("nvidia_nvlink_receive_bytes_total", "Payload received over the link.", "minor", "link")
	nvlinkErrors      = counter("nvidia_nvlink_errors_total",
		"Errors on the link. type is replay, recovery, crc or, from NVLink 5, packet.", "minor", "link", "type")
	nvlinkErrorRate = gauge("nvidia_nvlink_bit_error_rate", "The highest effective bit error rate among the GPU's links, from NVLink 5 on.", "minor")
)

func nvlinkCollector() Collector {
	return Collector{
		Name: "nvlink", Help: "state, traffic and errors of each NVLink, and the fabric's state",
		Need:    backend.NeedNVLink,
		Sources: observed.Sources{observed.FromDriver},
		others:  []*metric{nvlinkUp, nvlinkUpCount, nvlinkTransmitted, nvlinkReceived, nvlinkErrors, nvlinkErrorRate},
		rows: []row{
			gaugeRow(backend.FabricState, "nvidia_fabric_state", "Registration with the NVLink fabric: 1 not started, 2 in progress, 3 completed, 4 failed."),
			gaugeRow(backend.FabricHealth, "nvidia_fabric_health_mask", "The driver's bit mask of the fabric's health, as in nvml.h. The problem fabric_degraded decodes it."),
			gaugeRow(backend.FabricSummary, "nvidia_fabric_health_status", "The fabric's health: 1 healthy, 2 unhealthy, 3 limited capacity."),
		},
		collect: func(v *fold.View, s *sink) {
			for dev := range v.Up {
				s.putReading(nvlinkErrorRate, highestBitErrorRate(dev.Links), dev.Minor, nvlinkErrorRate.with(dev.Minor))
				if s.options.NVLinkPerGPU {
					collectLinkSums(v, s, dev)
				} else {
					collectEachLink(s, dev)
				}
			}
		},
	}
}

func collectEachLink(s *sink, dev *backend.Device) {
	s.noteBroken(nvlinkUp, dev.LinkStatus, dev.Minor)
	for i := range dev.Links {
		link := &dev.Links[i]
		number := strconv.Itoa(i)
		s.putReading(nvlinkUp, link.Up, dev.Minor, nvlinkUp.with(dev.Minor, number))
		addLinkCounters(s, link, dev.Minor, number)
	}
}

func collectLinkSums(v *fold.View, s *sink, dev *backend.Device) {
	s.putReading(nvlinkUpCount, countLinksUp(dev), dev.Minor, nvlinkUpCount.with(dev.Minor))
	if v.Failed(observed.FromSavedState) {
		return // the next cycle's sums could be lower
	}
	sums := v.LinkSums[dev.UUID]
	allLinks := backend.Link{
		Transmitted:  sums.Transmitted.Reading(),
		Received:     sums.Received.Reading(),
		Replays:      sums.Replays.Reading(),
		Recoveries:   sums.Recoveries.Reading(),
		CRCErrors:    sums.CRCErrors.Reading(),
		PacketErrors: sums.PacketErrors.Reading(),
	}
	addLinkCounters(s, &allLinks, dev.Minor, "")
}

// countLinksUp has no value if the GPU has no links, or if the state of one could not be read.
func countLinksUp(dev *backend.Device) backend.Reading {
	if dev.LinkStatus != backend.OK {
		return backend.Reading{Status: dev.LinkStatus}
	}
	count := backend.Reading{Status: backend.Unsupported}
	for i := range dev.Links {
		up := dev.Links[i].Up
		if up.Status.Broken() {
			return up
		}
		if up.OK() {
			count = backend.Value(count.Value + up.Value)
		}
	}
	return count
}

func addLinkCounters(s *sink, link *backend.Link, minor, number string) {
	labels := nvlinkTransmitted.with(minor, number)
	s.putReading(nvlinkTransmitted, link.Transmitted, minor, labels)
	s.putReading(nvlinkReceived, link.Received, minor, labels)
	addErrors := func(kind string, count backend.Reading) {
		s.noteBroken(nvlinkErrors, count.Status, minor)
		if count.OK() {
			s.add(nvlinkErrors, count.Value, minor, number, kind)
		}
	}
	addErrors("crc", link.CRCErrors)
	addErrors("packet", link.PacketErrors)
	addErrors("recovery", link.Recoveries)
	addErrors("replay", link.Replays)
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
