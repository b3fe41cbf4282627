package dcgm

import (
	"math"
	"slices"

	"github.com/NVIDIA/go-dcgm/pkg/dcgm"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/read/host"
)

// A row maps a DCGM field to ours. NVML reads any field that has no row.
type row struct {
	field backend.Field
	id    dcgm.Short
	scale float64
}

// batches are read one call each: a field that an engine does not know fails its whole call.
var batches = [][]row{{
	{backend.Energy, dcgm.DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION, 1},
	{backend.Temperature, dcgm.DCGM_FI_DEV_GPU_TEMP_CELSIUS, 1},
	{backend.MemoryTemperature, dcgm.DCGM_FI_DEV_MEMORY_TEMP_CELSIUS, 1},
	{backend.SlowdownTemperature, dcgm.DCGM_FI_DEV_GPU_TEMP_SLOWDOWN_CELSIUS, 1},
	{backend.ShutdownTemperature, dcgm.DCGM_FI_DEV_GPU_TEMP_SHUTDOWN_CELSIUS, 1},
	{backend.FanSpeed, dcgm.DCGM_FI_DEV_FAN_SPEED, 1},
	{backend.GPUUtilization, dcgm.DCGM_FI_DEV_GPU_UTIL_RATIO, 1}, // percent, despite its name
	{backend.MemoryUtilization, dcgm.DCGM_FI_DEV_MEM_COPY_UTIL, 1},
	{backend.EncoderUtilization, dcgm.DCGM_FI_DEV_ENC_UTIL, 1},
	{backend.DecoderUtilization, dcgm.DCGM_FI_DEV_DEC_UTIL, 1},
	{backend.Power, dcgm.DCGM_FI_DEV_BOARD_POWER_WATTS, 1000},
	{backend.PowerLimit, dcgm.DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS, 1000},
	{backend.PowerLimitDefault, dcgm.DCGM_FI_DEV_BOARD_POWER_LIMIT_DEFAULT_WATTS, 1000},
	{backend.PersistenceMode, dcgm.DCGM_FI_DEV_GPU_PERSISTENCE_MODE, 1},
	{backend.ComputeMode, dcgm.DCGM_FI_DEV_GPU_COMPUTE_MODE, 1},
}, {
	{backend.SMClock, dcgm.DCGM_FI_DEV_SM_CLOCK, 1},
	{backend.MemoryClock, dcgm.DCGM_FI_DEV_MEM_CLOCK, 1},
	{backend.SMClockMax, dcgm.DCGM_FI_DEV_MAX_SM_CLOCK, 1},
	{backend.MemoryClockMax, dcgm.DCGM_FI_DEV_MAX_MEM_CLOCK, 1},
	{backend.PerformanceState, dcgm.DCGM_FI_DEV_GPU_PSTATE, 1},
	{backend.ClockEvents, dcgm.DCGM_FI_DEV_CLOCKS_EVENT_REASONS, 1},
	{backend.PowerCapTime, dcgm.DCGM_FI_DEV_POWER_VIOLATION, 1},
	{backend.ThermalTime, dcgm.DCGM_FI_DEV_THERMAL_VIOLATION, 1},
	{backend.SyncBoostTime, dcgm.DCGM_FI_DEV_SYNC_BOOST_VIOLATION, 1},
	{backend.BoardLimitTime, dcgm.DCGM_FI_DEV_BOARD_LIMIT_VIOLATION, 1},
	{backend.LowUtilizationTime, dcgm.DCGM_FI_DEV_LOW_UTIL_VIOLATION, 1},
	{backend.ReliabilityTime, dcgm.DCGM_FI_DEV_RELIABILITY_VIOLATION, 1},
	// The three slowdown times are left to NVML: their ids depend on the driver's version.
}, {
	{backend.PCIeGeneration, dcgm.DCGM_FI_DEV_PCIE_LINK_GEN, 1},
	{backend.PCIeWidth, dcgm.DCGM_FI_DEV_PCIE_LINK_WIDTH, 1},
	{backend.PCIeGenerationMax, dcgm.DCGM_FI_DEV_PCIE_MAX_LINK_GEN, 1},
	{backend.PCIeWidthMax, dcgm.DCGM_FI_DEV_PCIE_MAX_LINK_WIDTH, 1},
	{backend.PCIeReplays, dcgm.DCGM_FI_DEV_PCIE_REPLAY_TOTAL, 1},
}, {
	{backend.ECCCorrected, dcgm.DCGM_FI_DEV_ECC_SBE_AGG_TOTAL, 1},
	{backend.ECCUncorrected, dcgm.DCGM_FI_DEV_ECC_DBE_AGG_TOTAL, 1},
	{backend.ECCVolatileCorrected, dcgm.DCGM_FI_DEV_ECC_SBE_VOL_TOTAL, 1},
	{backend.ECCVolatileUncorrected, dcgm.DCGM_FI_DEV_ECC_DBE_VOL_TOTAL, 1},
	{backend.ECCMode, dcgm.DCGM_FI_DEV_ECC_MODE, 1},
	{backend.ECCModePending, dcgm.DCGM_FI_DEV_ECC_PENDING, 1},
	{backend.RemappedCorrectable, dcgm.DCGM_FI_DEV_ROW_REMAP_CORRECTABLE_TOTAL, 1},
	{backend.RemappedUncorrectable, dcgm.DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL, 1},
	{backend.RemapPending, dcgm.DCGM_FI_DEV_ROW_REMAP_PENDING, 1},
	{backend.RemapFailed, dcgm.DCGM_FI_DEV_ROW_REMAP_FAILED, 1},
	{backend.RetiredSingleBit, dcgm.DCGM_FI_DEV_PAGE_RETIRED_SBE_TOTAL, 1},
	{backend.RetiredDoubleBit, dcgm.DCGM_FI_DEV_PAGE_RETIRED_DBE_TOTAL, 1},
	{backend.RetirementPending, dcgm.DCGM_FI_DEV_PAGE_RETIRED_PENDING, 1},
}, {
	{backend.FabricState, dcgm.DCGM_FI_DEV_FABRIC_MANAGER_STATUS, 1},
}}

// migModeRows are read apart, because instances and profiling depend on the mode.
var migModeRows = []row{{backend.MIGMode, dcgm.DCGM_FI_DEV_MIG_MODE, 1}}

var memoryFields = []dcgm.Short{dcgm.DCGM_FI_DEV_FB_TOTAL, dcgm.DCGM_FI_DEV_FB_USED, dcgm.DCGM_FI_DEV_FB_FREE, dcgm.DCGM_FI_DEV_FB_RESERVED}

func wanted(req *backend.Request, all []row) (rows []row, ids []dcgm.Short) {
	for _, r := range all {
		if req.Wants(r.field) {
			rows = append(rows, r)
			ids = append(ids, r.id)
		}
	}
	return rows, ids
}

func (b *Backend) readFields(slot int, req *backend.Request, dev *backend.Device) error {
	gpu := b.entity(slot)
	for _, batch := range batches {
		// The engine answers many of these through NVML's field values, which must not overlap.
		// If another GPU hangs with the lock, the batch stays unread and NVML's plain calls fill in.
		var err error
		b.nvml.WithFieldValuesLock(func() { err = b.readBatch(gpu, batch, req, dev) })
		if err != nil {
			return err
		}
	}
	if err := b.readBatch(gpu, migModeRows, req, dev); err != nil {
		return err
	}
	if req.Wants(backend.MemoryTotal) {
		if err := b.readMemory(gpu, dev, &dev.Readings); err != nil {
			return err
		}
	}
	if !req.Need.Any(backend.NeedDevice) || dev.VBIOS != "" {
		return nil
	}
	v := b.liveFor(dev, gpu, dcgm.DCGM_FI_DEV_BOARD_SERIAL, dcgm.DCGM_FI_DEV_VBIOS_VERSION)
	dev.Serial = v.text(dcgm.DCGM_FI_DEV_BOARD_SERIAL)
	dev.VBIOS = v.text(dcgm.DCGM_FI_DEV_VBIOS_VERSION)
	return v.fatal
}

// readBatch reads, in one call, the rows that the device lacks.
func (b *Backend) readBatch(gpu dcgm.GroupEntityPair, batch []row, req *backend.Request, dev *backend.Device) error {
	lacking := slices.DeleteFunc(slices.Clone(batch), func(r row) bool { return !dev.Lacks(req, r.field) })
	rows, ids := wanted(req, lacking)
	if len(rows) == 0 {
		return nil
	}
	v := b.liveFor(dev, gpu, ids...)
	if v.fatal != nil {
		return v.fatal
	}
	for _, r := range rows {
		if r.field == backend.Energy {
			dev.ReadAt = host.Uptime()
		}
		dev.Readings.Set(r.field, convert(r, v.number(r.id)))
		v.noteFailure(dev, r.id, dev.Readings[r.field])
	}
	return nil
}

func convert(r row, value backend.Reading) backend.Reading {
	if r.field == backend.FabricState && value == backend.Value(0) {
		return backend.Reading{Status: backend.Unsupported}
	}
	value.Value = math.Round(value.Value * r.scale) // all of these are whole numbers in NVML
	return value
}

func (b *Backend) readMemory(entity dcgm.GroupEntityPair, dev *backend.Device, into *backend.Readings) error {
	v := b.liveFor(dev, entity, memoryFields...)
	bytes := func(i int) backend.Reading { return v.number(memoryFields[i]).Times(1 << 20) }
	into.SetMemory(bytes(0), bytes(1), bytes(2), bytes(3))
	for i, f := range [...]backend.Field{backend.MemoryTotal, backend.MemoryUsed, backend.MemoryFree, backend.MemoryReserved} {
		v.noteFailure(dev, memoryFields[i], into[f])
	}
	return v.fatal
}
