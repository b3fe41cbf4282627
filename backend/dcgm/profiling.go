package dcgm

import (
	"time"

	"github.com/NVIDIA/go-dcgm/pkg/dcgm"

	"gpu-textfile-collector/backend"
)

const minPeriod = 100 * time.Millisecond

var activityRows = []row{
	{backend.GraphicsActivity, dcgm.DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO, 1},
	{backend.SMActivity, dcgm.DCGM_FI_PROF_SM_UTIL_RATIO, 1},
	{backend.SMOccupancy, dcgm.DCGM_FI_PROF_SM_OCCUPANCY_RATIO, 1},
	{backend.TensorActivity, dcgm.DCGM_FI_PROF_TENSOR_UTIL_RATIO, 1},
	{backend.MemoryActivity, dcgm.DCGM_FI_PROF_DRAM_UTIL_RATIO, 1},
}

// trafficRows spare NVML's slow PCIe calls whenever the watch has a value.
var trafficRows = []row{
	{backend.PCIeTransmit, dcgm.DCGM_FI_PROF_PCIE_TX_BYTES, 1.0 / 1024},
	{backend.PCIeReceive, dcgm.DCGM_FI_PROF_PCIE_RX_BYTES, 1.0 / 1024},
}

func (b *Backend) readProfiling(slot int, req *backend.Request, dev *backend.Device) error {
	if !req.Need.Any(backend.NeedProfiling) {
		return nil
	}
	entities, targets := []dcgm.GroupEntityPair{b.entity(slot)}, []*backend.Readings{&dev.Readings}
	traffic, trafficIDs := wanted(req, trafficRows)
	if dev.MIG() {
		setActivity(&dev.Readings, backend.Unsupported)
		entities, targets, traffic, trafficIDs = nil, nil, nil, nil
		for i, in := range b.instances[b.gpus[slot]] {
			entities, targets = append(entities, in.entity), append(targets, &dev.Instances[i].Readings)
		}
	}
	if len(entities) == 0 {
		return nil
	}
	_, ids := wanted(req, activityRows)
	ids = append(ids, trafficIDs...)
	period := max(req.Interval, minPeriod)
	maxAge := 2*period + 5*time.Second
	status := b.watches.ensure(b.gpus[slot], entities, ids, period)

	for i, into := range targets {
		if status != backend.OK {
			setActivity(into, status)
			continue
		}
		v := b.query(entities[i], ids, 0)
		if v.fatal != nil {
			return v.fatal
		}
		for _, r := range activityRows {
			into.Set(r.field, v.recent(r.id, maxAge))
		}
		for _, r := range traffic {
			if value := v.recent(r.id, maxAge); value.OK() {
				into.Set(r.field, convert(r, value))
			}
		}
	}
	return nil
}

func setActivity(into *backend.Readings, status backend.Status) {
	for _, r := range activityRows {
		into[r.field].Status = status
	}
}
