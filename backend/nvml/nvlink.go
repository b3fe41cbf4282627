package nvml

import (
	"math"
	"slices"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

const maxLinks = 128

// The positions in linkFields.
const (
	linkTransmitted = iota
	linkReceived
	linkReplays
	linkRecoveries
	linkCRCErrors
	link5Recoveries // NVLink 5 has the rest in place of the three before
	link5PacketErrors
	link5BitErrorRate
)

// linkFields is the query for the counters of one link.
var linkFields = []uint32{
	linkTransmitted:   nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX,
	linkReceived:      nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX,
	linkReplays:       nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY,
	linkRecoveries:    nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY,
	linkCRCErrors:     nvml.FI_DEV_NVLINK_ERROR_DL_CRC,
	link5Recoveries:   nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS,
	link5PacketErrors: nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS,
	link5BitErrorRate: nvml.FI_DEV_NVLINK_COUNT_EFFECTIVE_BER,
}

// linkValues reads the same fields of every link in one call, and returns them link by link.
func (g *gpu) linkValues(ids ...uint32) [][]backend.Reading {
	query := make([]nvml.FieldValue, 0, len(g.dev.Links)*len(ids))
	for link := range g.dev.Links {
		for _, id := range ids {
			query = append(query, nvml.FieldValue{FieldId: id, ScopeId: uint32(link)})
		}
	}
	return slices.Collect(slices.Chunk(g.fieldValues(query), len(ids)))
}

// readLinkCounters reads those of every link, since it is not known yet which are up.
func (g *gpu) readLinkCounters() {
	if !g.req.Need.Any(backend.NeedNVLink) {
		return
	}
	g.dev.LinkStatus = g.linkCount.Status
	g.dev.Links = make([]backend.Link, int(g.linkCount.Value))
	for i, values := range g.linkValues(linkFields...) {
		link := &g.dev.Links[i]
		link.Transmitted = values[linkTransmitted].Times(1024)
		link.Received = values[linkReceived].Times(1024)
		link.Replays = values[linkReplays]
		link.Recoveries = values[linkRecoveries]
		link.CRCErrors = values[linkCRCErrors]
		link.PacketErrors = values[link5PacketErrors]
		link.BitErrorRate = unpackRate(values[link5BitErrorRate])
		if isNVLink5(link) {
			link.Recoveries = values[link5Recoveries]
		}
	}
}

// unpackRate decodes a bit error rate: four bits of mantissa above eight of negative exponent.
func unpackRate(packed backend.Reading) backend.Reading {
	const noErrors = 0xfff // 15e-255
	packed = packed.Within(0, noErrors)
	if !packed.OK() {
		return packed
	}
	if packed.Value == noErrors {
		return backend.Value(0)
	}
	mantissa := int(packed.Value) >> 8
	exponent := int(packed.Value) & 0xff
	return backend.Value(float64(mantissa)/math.Pow10(exponent)).Within(0, 1)
}

func isNVLink5(link *backend.Link) bool {
	return link.PacketErrors.Status != backend.Unsupported && link.Replays.Status == backend.Unsupported
}

// readLinkStates reads which links are up, and completes or drops their counters.
func (g *gpu) readLinkStates() {
	if !g.req.Need.Any(backend.NeedNVLink) {
		return
	}
	for i, values := range g.linkValues(nvml.FI_DEV_NVLINK_GET_STATE) {
		link := &g.dev.Links[i]
		link.Up = g.linkUp(values[0], i)
		switch {
		case link.Up == backend.Value(0), link.Up.Status == backend.Unsupported:
			*link = backend.Link{Up: link.Up} // the counters of a link that is down mean nothing
		case link.Up.OK() && !isNVLink5(link):
			link.Replays = g.linkErrors(link.Replays, i, nvml.NVLINK_ERROR_DL_REPLAY)
			link.Recoveries = g.linkErrors(link.Recoveries, i, nvml.NVLINK_ERROR_DL_RECOVERY)
			link.CRCErrors = g.linkErrors(link.CRCErrors, i, nvml.NVLINK_ERROR_DL_CRC_FLIT)
		}
	}
}

// linkUp counts a link that sleeps to save power, or waits for traffic to be allowed, as up.
func (g *gpu) linkUp(state backend.Reading, link int) backend.Reading {
	const symbol = "nvmlDeviceGetNvLinkState"
	state = orOlderCall(g, state, symbol, func() (nvml.EnableState, nvml.Return) { return g.handle.GetNvLinkState(link) })
	state = g.upTo(symbol, state, nvml.NVLINK_STATE_ACTIVE_TRAFFIC_DISABLED)
	state.Value = min(state.Value, 1)
	return state
}

func (g *gpu) linkErrors(value backend.Reading, link int, counter nvml.NvLinkErrorCounter) backend.Reading {
	return orOlderCall(g, value, "nvmlDeviceGetNvLinkErrorCounter", func() (uint64, nvml.Return) {
		return g.handle.GetNvLinkErrorCounter(link, counter)
	})
}
