package collector

import (
	"math"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

// A dcgmField is a DCGM field that this program can publish. It has either a number or a text.
type dcgmField struct {
	countersRow
	scope  dcgmScope
	number func(*fold.View, *backend.Device, *backend.Readings) backend.Reading
	text   func(*fold.View, *backend.Device) string
	need   backend.Need
	source observed.Source
}

func (f dcgmField) isProfiling() bool { return strings.HasPrefix(f.name, "DCGM_FI_PROF_") }

// A dcgmScope says which series a field has on a card that is partitioned or shared.
type dcgmScope uint8

const (
	// scopeRepeated repeats the card's value for each MIG instance and each holder.
	scopeRepeated dcgmScope = iota
	// scopePerInstance gives each MIG instance's own value, for each holder.
	scopePerInstance
	// scopeOnce gives the card's value once. It is for values that users add up, such as power.
	scopeOnce
)

// dcgmFields returns the rows of dcgm-exporter's default list, and those that a counters file may add.
func dcgmFields() (defaults, others []dcgmField) {
	const gauge, counter = "gauge", "counter"
	row := func(name, kind string, scope dcgmScope, field backend.Field, help string) dcgmField {
		return dcgmField{countersRow: countersRow{name, kind, help}, scope: scope, need: field.Need(),
			number: func(_ *fold.View, _ *backend.Device, readings *backend.Readings) backend.Reading {
				return readings[field]
			}}
	}
	label := func(name string, need backend.Need, help string, text func(*fold.View, *backend.Device) string) dcgmField {
		return dcgmField{countersRow: countersRow{name, "label", help}, need: need, text: text}
	}
	watts := func(milliwatts float64) float64 { return milliwatts / 1000 }
	mebibytes := func(bytes float64) float64 { return math.Floor(bytes / (1 << 20)) }
	type (
		view = *fold.View
		card = *backend.Device
	)

	defaults = []dcgmField{
		row("DCGM_FI_DEV_SM_CLOCK", gauge, scopeRepeated, backend.SMClock, "SM clock in MHz."),
		row("DCGM_FI_DEV_MEM_CLOCK", gauge, scopeRepeated, backend.MemoryClock, "Memory clock in MHz."),
		row("DCGM_FI_DEV_MEMORY_TEMP", gauge, scopeRepeated, backend.MemoryTemperature, "Degrees Celsius of the memory."),
		row("DCGM_FI_DEV_GPU_TEMP", gauge, scopeRepeated, backend.Temperature, "Degrees Celsius of the GPU."),
		row("DCGM_FI_DEV_POWER_USAGE", gauge, scopeOnce, backend.Power, "Watts that the card draws.").convert(watts),
		row("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", counter, scopeOnce, backend.Energy, "Millijoules since the driver was loaded."),
		row("DCGM_FI_DEV_PCIE_REPLAY_COUNTER", counter, scopeOnce, backend.PCIeReplays, "PCIe packets that had to be sent again."),
		row("DCGM_FI_DEV_GPU_UTIL", gauge, scopeRepeated, backend.GPUUtilization, "Percent of the time in which a kernel ran."),
		row("DCGM_FI_DEV_MEM_COPY_UTIL", gauge, scopeRepeated, backend.MemoryUtilization, "Percent of the time in which memory was read or written."),
		row("DCGM_FI_DEV_ENC_UTIL", gauge, scopeRepeated, backend.EncoderUtilization, "Percent of the video encoder in use."),
		row("DCGM_FI_DEV_DEC_UTIL", gauge, scopeRepeated, backend.DecoderUtilization, "Percent of the video decoder in use."),
		{countersRow: countersRow{dcgmXid, gauge, "The last Xid in this boot, or 0. err_code repeats it, and err_msg explains it."},
			source: observed.FromKernelLog, number: lastXid},
		row("DCGM_FI_DEV_FB_FREE", gauge, scopePerInstance, backend.MemoryFree, "MiB that can still be allocated.").convert(mebibytes),
		row("DCGM_FI_DEV_FB_USED", gauge, scopePerInstance, backend.MemoryUsed, "MiB that are allocated.").convert(mebibytes),
		row("DCGM_FI_DEV_FB_RESERVED", gauge, scopePerInstance, backend.MemoryReserved, "MiB that the driver and firmware keep.").convert(mebibytes),
		linkRate("DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", "all NVLinks", func(v view, dev card) backend.Reading { return v.Traffic[dev.UUID].All.Rate }),
		row("DCGM_FI_DEV_VGPU_LICENSE_STATUS", gauge, scopeRepeated, backend.Licensed, "Whether a virtual GPU has its licence."),
		row("DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", counter, scopeOnce, backend.RemappedUncorrectable, "Memory rows replaced after an uncorrectable error."),
		row("DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", counter, scopeOnce, backend.RemappedCorrectable, "Memory rows replaced after correctable errors."),
		row("DCGM_FI_DEV_ROW_REMAP_FAILURE", gauge, scopeRepeated, backend.RemapFailed, "Whether a row remap has ever failed."),
		row("DCGM_FI_PROF_GR_ENGINE_ACTIVE", gauge, scopePerInstance, backend.GraphicsActivity, "Share of time in which the graphics or compute engine was busy."),
		row("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", gauge, scopePerInstance, backend.TensorActivity, "Share of time in which the tensor cores were busy."),
		row("DCGM_FI_PROF_DRAM_ACTIVE", gauge, scopePerInstance, backend.MemoryActivity, "Share of the memory bandwidth that was used."),
		row("DCGM_FI_PROF_PCIE_TX_BYTES", gauge, scopeOnce, backend.ProfiledTransmit, "Bytes per second from the GPU over PCIe."),
		row("DCGM_FI_PROF_PCIE_RX_BYTES", gauge, scopeOnce, backend.ProfiledReceive, "Bytes per second to the GPU over PCIe."),
		label("DCGM_FI_DRIVER_VERSION", 0, "The version of the driver.", func(v view, _ card) string { return v.Snapshot.Driver.Version }),
	}
	return defaults, []dcgmField{
		row("DCGM_FI_DEV_POWER_VIOLATION", counter, scopeOnce, backend.PowerCapTime, "Nanoseconds of slowdown by the power cap."),
		row("DCGM_FI_DEV_THERMAL_VIOLATION", counter, scopeOnce, backend.ThermalTime, "Nanoseconds of slowdown by heat."),
		row("DCGM_FI_DEV_SYNC_BOOST_VIOLATION", counter, scopeOnce, backend.SyncBoostTime, "Nanoseconds of slowdown by sync boost."),
		row("DCGM_FI_DEV_BOARD_LIMIT_VIOLATION", counter, scopeOnce, backend.BoardLimitTime, "Nanoseconds of slowdown by the board's limit."),
		row("DCGM_FI_DEV_LOW_UTIL_VIOLATION", counter, scopeOnce, backend.LowUtilizationTime, "Nanoseconds of slowdown for lack of work."),
		row("DCGM_FI_DEV_RELIABILITY_VIOLATION", counter, scopeOnce, backend.ReliabilityTime, "Nanoseconds of slowdown for reliability."),
		row("DCGM_FI_DEV_CLOCKS_EVENT_REASONS", gauge, scopeRepeated, backend.ClockEvents, "Bit mask of what holds the clocks down."),
		row("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", gauge, scopeRepeated, backend.ClockEvents, "The same mask, under its older name."),
		row("DCGM_FI_DEV_MAX_SM_CLOCK", gauge, scopeRepeated, backend.SMClockMax, "Highest SM clock in MHz."),
		row("DCGM_FI_DEV_MAX_MEM_CLOCK", gauge, scopeRepeated, backend.MemoryClockMax, "Highest memory clock in MHz."),
		row("DCGM_FI_DEV_PSTATE", gauge, scopeRepeated, backend.PerformanceState, "P-state, from 0 (fastest) to 15."),
		row("DCGM_FI_DEV_FAN_SPEED", gauge, scopeRepeated, backend.FanSpeed, "Target fan speed in percent."),
		row("DCGM_FI_DEV_SLOWDOWN_TEMP", gauge, scopeRepeated, backend.SlowdownTemperature, "Degrees Celsius at which the GPU slows down."),
		row("DCGM_FI_DEV_SHUTDOWN_TEMP", gauge, scopeRepeated, backend.ShutdownTemperature, "Degrees Celsius at which the GPU shuts down."),
		row("DCGM_FI_DEV_ENFORCED_POWER_LIMIT", gauge, scopeOnce, backend.PowerLimit, "The power limit in force, in watts.").convert(watts),
		row("DCGM_FI_DEV_POWER_MGMT_LIMIT_DEF", gauge, scopeOnce, backend.PowerLimitDefault, "The default power limit, in watts.").convert(watts),
		row("DCGM_FI_DEV_FB_TOTAL", gauge, scopePerInstance, backend.MemoryTotal, "MiB of memory.").convert(mebibytes),
		row("DCGM_FI_DEV_PCIE_LINK_GEN", gauge, scopeRepeated, backend.PCIeGeneration, "PCIe generation in use."),
		row("DCGM_FI_DEV_PCIE_LINK_WIDTH", gauge, scopeRepeated, backend.PCIeWidth, "PCIe lanes in use."),
		row("DCGM_FI_DEV_PCIE_MAX_LINK_GEN", gauge, scopeRepeated, backend.PCIeGenerationMax, "Highest PCIe generation."),
		row("DCGM_FI_DEV_PCIE_MAX_LINK_WIDTH", gauge, scopeRepeated, backend.PCIeWidthMax, "Most PCIe lanes."),
		row("DCGM_FI_DEV_PERSISTENCE_MODE", gauge, scopeRepeated, backend.PersistenceMode, "Whether persistence mode is on."),
		row("DCGM_FI_DEV_COMPUTE_MODE", gauge, scopeRepeated, backend.ComputeMode, "As nvidia_compute_mode."),
		row("DCGM_FI_DEV_MIG_MODE", gauge, scopeRepeated, backend.MIGMode, "Whether the GPU is partitioned."),

		row("DCGM_FI_DEV_ECC_CURRENT", gauge, scopeRepeated, backend.ECCMode, "Whether ECC is on."),
		row("DCGM_FI_DEV_ECC_PENDING", gauge, scopeRepeated, backend.ECCModePending, "Whether ECC will be on after the next reset."),
		row("DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", counter, scopeOnce, backend.ECCVolatileCorrected, "Corrected ECC errors since the driver initialized the GPU."),
		row("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", counter, scopeOnce, backend.ECCVolatileUncorrected, "Uncorrected ECC errors since the driver initialized the GPU."),
		row("DCGM_FI_DEV_ECC_SBE_AGG_TOTAL", counter, scopeOnce, backend.ECCCorrected, "Corrected ECC errors in the card's lifetime."),
		row("DCGM_FI_DEV_ECC_DBE_AGG_TOTAL", counter, scopeOnce, backend.ECCUncorrected, "Uncorrected ECC errors in the card's lifetime."),
		row("DCGM_FI_DEV_RETIRED_SBE", counter, scopeOnce, backend.RetiredSingleBit, "Pages taken out of use after single-bit errors."),
		row("DCGM_FI_DEV_RETIRED_DBE", counter, scopeOnce, backend.RetiredDoubleBit, "Pages taken out of use after a double-bit error."),
		row("DCGM_FI_DEV_RETIRED_PENDING", counter, scopeOnce, backend.RetirementPending, "Whether a page retirement waits for a reset."),
		row("DCGM_FI_DEV_ROW_REMAP_PENDING", gauge, scopeRepeated, backend.RemapPending, "Whether a row remap waits for a reset."),

		row("DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", counter, scopeOnce, backend.LinkFlitErrors, "CRC errors in flow control, on all NVLinks."),
		row("DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", counter, scopeOnce, backend.LinkDataErrors, "CRC errors in data, on all NVLinks."),
		row("DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", counter, scopeOnce, backend.LinkReplays, "Replays on all NVLinks."),
		row("DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", counter, scopeOnce, backend.LinkRecoveries, "Recoveries on all NVLinks."),
		linkRate("DCGM_FI_DEV_NVLINK_BANDWIDTH_L0", "NVLink 0", func(v view, dev card) backend.Reading { return v.Traffic[dev.UUID].First.Rate }),

		row("DCGM_FI_PROF_SM_ACTIVE", gauge, scopePerInstance, backend.SMActivity, "Share of time in which an SM had a warp, averaged over SMs."),
		row("DCGM_FI_PROF_SM_OCCUPANCY", gauge, scopePerInstance, backend.SMOccupancy, "Resident warps as a share of the most that the SMs can hold."),
		row("DCGM_FI_PROF_PIPE_FP64_ACTIVE", gauge, scopePerInstance, backend.FP64Activity, "Share of time in which the FP64 pipes were busy."),
		row("DCGM_FI_PROF_PIPE_FP32_ACTIVE", gauge, scopePerInstance, backend.FP32Activity, "Share of time in which the FP32 pipes were busy."),
		row("DCGM_FI_PROF_PIPE_FP16_ACTIVE", gauge, scopePerInstance, backend.FP16Activity, "Share of time in which the FP16 pipes were busy."),
		row("DCGM_FI_PROF_NVLINK_TX_BYTES", gauge, scopeOnce, backend.ProfiledLinkTransmit, "Bytes per second from the GPU over NVLink."),
		row("DCGM_FI_PROF_NVLINK_RX_BYTES", gauge, scopeOnce, backend.ProfiledLinkReceive, "Bytes per second to the GPU over NVLink."),

		label("DCGM_FI_NVML_VERSION", backend.NeedInventory, "The version of NVML.", func(v view, _ card) string { return v.Snapshot.Driver.NVMLVersion }),
		label("DCGM_FI_DEV_NAME", 0, "The card's model.", func(_ view, dev card) string { return dev.Name }),
		label("DCGM_FI_DEV_MINOR_NUMBER", 0, "The value of the label minor in the other metrics.", func(_ view, dev card) string { return dev.Minor }),
		label("DCGM_FI_DEV_BRAND", backend.NeedInventory, "The card's brand.", func(_ view, dev card) string { return dev.Inventory.Brand }),
		label("DCGM_FI_DEV_SERIAL", backend.NeedDevice, "The card's serial number.", func(_ view, dev card) string { return dev.Serial }),
		label("DCGM_FI_DEV_VBIOS_VERSION", backend.NeedDevice, "The version of its VBIOS.", func(_ view, dev card) string { return dev.VBIOS }),
		label("DCGM_FI_DEV_OEM_INFOROM_VER", backend.NeedInventory, "The version of its InfoROM's OEM object.", func(_ view, dev card) string { return dev.Inventory.OEMInforom }),
		label("DCGM_FI_DEV_ECC_INFOROM_VER", backend.NeedInventory, "The version of its InfoROM's ECC object.", func(_ view, dev card) string { return dev.Inventory.ECCInforom }),
		label("DCGM_FI_DEV_POWER_INFOROM_VER", backend.NeedInventory, "The version of its InfoROM's power object.", func(_ view, dev card) string { return dev.Inventory.PowerInforom }),
		label("DCGM_FI_DEV_INFOROM_IMAGE_VER", backend.NeedInventory, "The version of the whole InfoROM.", func(_ view, dev card) string { return dev.Inventory.InforomImage }),
	}
}

// convert returns the field with its number converted to DCGM's unit.
func (f dcgmField) convert(unit func(float64) float64) dcgmField {
	unconverted := f.number
	f.number = func(v *fold.View, dev *backend.Device, readings *backend.Readings) backend.Reading {
		r := unconverted(v, dev, readings)
		r.Value = unit(r.Value)
		return r
	}
	return f
}

// linkRate returns an NVLink bandwidth field. DCGM calls it a counter, but its value is a rate, in
// thousands of KiB per second.
func linkRate(name, links string, rate func(*fold.View, *backend.Device) backend.Reading) dcgmField {
	return dcgmField{
		countersRow: countersRow{name, "counter", "Payload on " + links + ", both ways, in 1000 KiB per second. Despite its type it is a rate."},
		scope:       scopeOnce, need: backend.NeedNVLink,
		number: func(v *fold.View, dev *backend.Device, _ *backend.Readings) backend.Reading { return rate(v, dev) },
	}.convert(func(bytes float64) float64 { return math.Floor(bytes / 1024 / 1000) })
}
