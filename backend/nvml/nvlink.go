package nvml

import (
	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"gpu-textfile-collector/backend"
)

const maxLinks = 128

// linkFields is the query for one link, in the order that readLinks takes it apart.
var linkFields = [...]uint32{
	nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX,
	nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX,
	nvml.FI_DEV_NVLINK_ERROR_DL_REPLAY,
	nvml.FI_DEV_NVLINK_ERROR_DL_RECOVERY,
	nvml.FI_DEV_NVLINK_ERROR_DL_CRC,
	// NVLink 5 has these in place of the three before.
	nvml.FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS,
	nvml.FI_DEV_NVLINK_COUNT_RCV_ERRORS,
}

func (g *gpu) readLinks() {
	if !g.req.Need.Any(backend.NeedNVLink) {
		return
	}
	if g.lacks(backend.FabricState) {
		g.set("nvmlDeviceGetGpuFabricInfo", backend.FabricState, g.fabricState())
	}
	count := g.upTo(getFieldValues, g.fieldValues([]nvml.FieldValue{{FieldId: nvml.FI_DEV_NVLINK_LINK_COUNT}})[0], maxLinks)
	g.dev.LinkStatus = count.Status
	g.dev.Links = make([]backend.Link, int(count.Value))

	var active []int
	query := make([]nvml.FieldValue, 0, len(g.dev.Links)*len(linkFields))
	for i := range g.dev.Links {
		up := read(g, "nvmlDeviceGetNvLinkState", func() (nvml.EnableState, nvml.Return) { return g.handle.GetNvLinkState(i) })
		if g.dev.Links[i].Up = g.upTo("nvmlDeviceGetNvLinkState", up, 1); up != backend.Value(1) {
			continue // the counters of a link that is down cannot be read
		}
		active = append(active, i)
		for _, id := range linkFields {
			query = append(query, nvml.FieldValue{FieldId: id, ScopeId: uint32(i)})
		}
	}
	values := g.fieldValues(query)
	for n, i := range active {
		v, link := values[n*len(linkFields):], &g.dev.Links[i]
		link.Transmitted = v[0].Times(1024)
		link.Received = v[1].Times(1024)
		link.PacketErrors = v[6]
		if link.PacketErrors.Status != backend.Unsupported && v[2].Status == backend.Unsupported {
			link.Recoveries = v[5]
			continue
		}
		link.Replays = g.linkErrors(v[2], i, nvml.NVLINK_ERROR_DL_REPLAY)
		link.Recoveries = g.linkErrors(v[3], i, nvml.NVLINK_ERROR_DL_RECOVERY)
		link.CRCErrors = g.linkErrors(v[4], i, nvml.NVLINK_ERROR_DL_CRC_FLIT)
	}
}

// linkErrors returns the field's value, or the older call's where the driver has no such field.
func (g *gpu) linkErrors(field backend.Reading, link int, counter nvml.NvLinkErrorCounter) backend.Reading {
	if field.Status != backend.Unsupported {
		return field
	}
	const symbol = "nvmlDeviceGetNvLinkErrorCounter"
	count := read(g, symbol, func() (uint64, nvml.Return) { return g.handle.GetNvLinkErrorCounter(link, counter) })
	return g.upTo(symbol, count, backend.MaxCounter)
}

func (g *gpu) fabricState() backend.Reading {
	info, status := get(g, "nvmlDeviceGetGpuFabricInfoV", g.handle.GetGpuFabricInfoV().V2)
	state, result := info.State, info.Status
	if status == backend.Unsupported {
		var old nvml.GpuFabricInfo
		old, status = get(g, "nvmlDeviceGetGpuFabricInfo", g.handle.GetGpuFabricInfo)
		state, result = old.State, old.Status
	}
	const failed = 4
	switch {
	case status != backend.OK:
		return backend.Reading{Status: status}
	case state == nvml.GPU_FABRIC_STATE_NOT_SUPPORTED:
		return backend.Reading{Status: backend.Unsupported}
	case state == nvml.GPU_FABRIC_STATE_COMPLETED && nvml.Return(result) != nvml.SUCCESS:
		return backend.Value(failed)
	default:
		return g.upTo("nvmlDeviceGetGpuFabricInfo", backend.Value(float64(state)), nvml.GPU_FABRIC_STATE_COMPLETED)
	}
}
