package dcgm

import (
	"slices"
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
	{backend.FP64Activity, dcgm.DCGM_FI_PROF_FP64_UTIL_RATIO, 1},
	{backend.FP32Activity, dcgm.DCGM_FI_PROF_FP32_UTIL_RATIO, 1},
	{backend.FP16Activity, dcgm.DCGM_FI_PROF_FP16_UTIL_RATIO, 1},
}

// trafficRows are of the whole card only.
var trafficRows = []row{
	{backend.ProfiledTransmit, dcgm.DCGM_FI_PROF_PCIE_TX_BYTES, 1},
	{backend.ProfiledReceive, dcgm.DCGM_FI_PROF_PCIE_RX_BYTES, 1},
	{backend.ProfiledLinkTransmit, dcgm.DCGM_FI_PROF_NVLINK_TX_BYTES, 1},
	{backend.ProfiledLinkReceive, dcgm.DCGM_FI_PROF_NVLINK_RX_BYTES, 1},
}

// throughputRows spare NVML's slow PCIe calls whenever the watch has a value.
var throughputRows = []row{
	{backend.PCIeTransmit, dcgm.DCGM_FI_PROF_PCIE_TX_BYTES, 1.0 / 1024},
	{backend.PCIeReceive, dcgm.DCGM_FI_PROF_PCIE_RX_BYTES, 1.0 / 1024},
}

func (b *Backend) readProfiling(slot int, req *backend.Request, dev *backend.Device) error {
	if !req.Need.Any(backend.NeedProfiling) {
		return nil
	}
	rows, ids := wanted(req, slices.Concat(activityRows, trafficRows))
	if mode := dev.Readings[backend.MIGMode].Status; mode.Broken() {
		setAll(&dev.Readings, rows, mode) // a sample of the whole card means nothing if it is partitioned
		return nil
	}
	// targets[i] gets the readings of entities[i].
	var entities []dcgm.GroupEntityPair
	var targets []*backend.Readings
	var throughput []row
	var throughputIDs []dcgm.Short
	if dev.MIG() {
		setAll(&dev.Readings, rows, backend.Unsupported)
		rows, ids = wanted(req, activityRows)
		for i, in := range b.instances[b.gpus[slot]] {
			entities = append(entities, in.entity)
			targets = append(targets, &dev.Instances[i].Readings)
		}
	} else {
		entities = append(entities, b.entity(slot))
		targets = append(targets, &dev.Readings)
		throughput, throughputIDs = wanted(req, throughputRows)
	}
	if len(entities) == 0 {
		return nil
	}
	ids = slices.Compact(slices.Sorted(slices.Values(append(ids, throughputIDs...))))
	period := max(req.Interval, minPeriod)
	maxAge := 2*period + 5*time.Second
	watched, status := b.watches.ensure(b.gpus[slot], entities, ids, period)
	if status.Broken() {
		dev.NoteFailure("dcgmWatchFields", 0) // the binding drops the code
	}

	for i, into := range targets {
		if status != backend.OK {
			setAll(into, rows, status)
			continue
		}
		v := b.query(entities[i], watched, 0)
		b.noteCall(dev, v)
		if v.fatal != nil {
			return v.fatal
		}
		setAll(into, rows, backend.Unsupported)
		for _, r := range rows {
			if slices.Contains(watched, r.id) {
				into.Set(r.field, v.recent(r.id, maxAge))
				v.noteFailure(dev, r.id, into[r.field])
			}
		}
		for _, r := range throughput {
			if value := v.recent(r.id, maxAge); value.OK() {
				into.Set(r.field, convert(r, value))
			}
		}
	}
	return nil
}

func setAll(into *backend.Readings, rows []row, status backend.Status) {
	for _, r := range rows {
		into[r.field].Status = status
	}
}
