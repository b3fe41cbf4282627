package collector

import (
	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
)

// dcgmTable returns every DCGM field that this program can publish. A row starts with the name
// and unit of dcgm-exporter 4.8, and goes on with what 4.9 changed.
func dcgmTable() []dcgmRow {
	driverVersion := func(v *fold.View, _ *backend.Device) string { return v.Snapshot.Driver.Version }
	nvmlVersion := func(v *fold.View, _ *backend.Device) string { return v.Snapshot.Driver.NVMLVersion }
	modelName := func(_ *fold.View, dev *backend.Device) string { return dev.Name }
	minorNumber := func(_ *fold.View, dev *backend.Device) string { return dev.Minor }
	brand := func(_ *fold.View, dev *backend.Device) string { return dev.Inventory.Brand }
	serial := func(_ *fold.View, dev *backend.Device) string { return dev.Serial }
	vbios := func(_ *fold.View, dev *backend.Device) string { return dev.VBIOS }
	oemInforom := func(_ *fold.View, dev *backend.Device) string { return dev.Inventory.OEMInforom }
	eccInforom := func(_ *fold.View, dev *backend.Device) string { return dev.Inventory.ECCInforom }
	powerInforom := func(_ *fold.View, dev *backend.Device) string { return dev.Inventory.PowerInforom }
	inforomImage := func(_ *fold.View, dev *backend.Device) string { return dev.Inventory.InforomImage }

	return []dcgmRow{
		// Clocks
		dcgmGauge("DCGM_FI_DEV_SM_CLOCK", scopeRepeated, backend.SMClock, inMegahertz, "SM clock").
			replaced("DCGM_FI_DEV_SM_CLOCK_HERTZ", inHertz).byDefault(),
		dcgmGauge("DCGM_FI_DEV_MEM_CLOCK", scopeRepeated, backend.MemoryClock, inMegahertz, "Memory clock").
			replaced("DCGM_FI_DEV_MEMORY_CLOCK_HERTZ", inHertz).byDefault(),
		dcgmGauge("DCGM_FI_DEV_VIDEO_CLOCK", scopeRepeated, backend.VideoClock, inMegahertz, "Clock of the video engines").
			replaced("DCGM_FI_DEV_VIDEO_CLOCK_HERTZ", inHertz),
		dcgmGauge("DCGM_FI_DEV_MAX_SM_CLOCK", scopeRepeated, backend.SMClockMax, inMegahertz, "Highest SM clock").
			replaced("DCGM_FI_DEV_SM_MAX_CLOCK_HERTZ", inHertz),
		dcgmGauge("DCGM_FI_DEV_MAX_MEM_CLOCK", scopeRepeated, backend.MemoryClockMax, inMegahertz, "Highest memory clock").
			replaced("DCGM_FI_DEV_MEMORY_MAX_CLOCK_HERTZ", inHertz),
		dcgmGauge("DCGM_FI_DEV_PSTATE", scopeRepeated, backend.PerformanceState, noUnit, "P-state, from 0 (fastest) to 15").
			renamed("DCGM_FI_DEV_GPU_PSTATE"),
		dcgmGauge("DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", scopeRepeated, backend.ClockEvents, noUnit, "Bit mask of what holds the clocks down").
			renamed("DCGM_FI_DEV_CLOCKS_EVENT_REASONS"),
		dcgmCounter("DCGM_FI_DEV_POWER_VIOLATION", backend.PowerCapTime, inNanoseconds, "Slowdown by the power cap").
			replaced("DCGM_FI_DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL", inSeconds),
		dcgmCounter("DCGM_FI_DEV_THERMAL_VIOLATION", backend.ThermalTime, inNanoseconds, "Slowdown by heat").
			replaced("DCGM_FI_DEV_GPU_THERMAL_THROTTLE_SECONDS_TOTAL", inSeconds),
		dcgmCounter("DCGM_FI_DEV_SYNC_BOOST_VIOLATION", backend.SyncBoostTime, inNanoseconds, "Slowdown by sync boost").
			replaced("DCGM_FI_DEV_GPU_SYNC_BOOST_THROTTLE_SECONDS_TOTAL", inSeconds),
		dcgmCounter("DCGM_FI_DEV_BOARD_LIMIT_VIOLATION", backend.BoardLimitTime, inNanoseconds, "Slowdown by the board's limit").
			replaced("DCGM_FI_DEV_GPU_LIMIT_THROTTLE_SECONDS_TOTAL", inSeconds),
		dcgmCounter("DCGM_FI_DEV_LOW_UTIL_VIOLATION", backend.LowUtilizationTime, inNanoseconds, "Slowdown for lack of work").
			replaced("DCGM_FI_DEV_GPU_LOW_UTIL_THROTTLE_SECONDS_TOTAL", inSeconds),
		dcgmCounter("DCGM_FI_DEV_RELIABILITY_VIOLATION", backend.ReliabilityTime, inNanoseconds, "Slowdown for reliability").
			replaced("DCGM_FI_DEV_GPU_RELIABILITY_THROTTLE_SECONDS_TOTAL", inSeconds),

		// Temperature
		dcgmGauge("DCGM_FI_DEV_GPU_TEMP", scopeRepeated, backend.Temperature, inCelsius, "GPU temperature").
			renamed("DCGM_FI_DEV_GPU_TEMP_CELSIUS").byDefault(),
		dcgmGauge("DCGM_FI_DEV_MEMORY_TEMP", scopeRepeated, backend.MemoryTemperature, inCelsius, "Memory temperature").
			renamed("DCGM_FI_DEV_MEMORY_TEMP_CELSIUS").byDefault(),
		dcgmGauge("DCGM_FI_DEV_SLOWDOWN_TEMP", scopeRepeated, backend.SlowdownTemperature, inCelsius, "Temperature at which the GPU slows down").
			renamed("DCGM_FI_DEV_GPU_TEMP_SLOWDOWN_CELSIUS"),
		dcgmGauge("DCGM_FI_DEV_SHUTDOWN_TEMP", scopeRepeated, backend.ShutdownTemperature, inCelsius, "Temperature at which the GPU shuts down").
			renamed("DCGM_FI_DEV_GPU_TEMP_SHUTDOWN_CELSIUS"),
		dcgmGauge("DCGM_FI_DEV_GPU_TEMP_LIMIT", scopeRepeated, backend.ThermalMargin, inCelsius, "Distance to the nearest slowdown threshold").
			renamed("DCGM_FI_DEV_GPU_TEMP_MARGIN_CELSIUS"),
		dcgmGauge("DCGM_FI_DEV_FAN_SPEED", scopeRepeated, backend.FanSpeed, inPercent, "Target fan speed").
			replaced("DCGM_FI_DEV_FAN_SPEED_RATIO", inRatio),

		// Power
		dcgmGauge("DCGM_FI_DEV_POWER_USAGE", scopeOnce, backend.Power, inWatts, "Power that the card draws").
			renamed("DCGM_FI_DEV_BOARD_POWER_WATTS").byDefault(),
		dcgmCounter("DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", backend.Energy, inMillijoules, "Energy since the driver was loaded").
			replaced("DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL", inJoules).byDefault(),
		dcgmGauge("DCGM_FI_DEV_POWER_USAGE_INSTANT", scopeOnce, backend.PowerInstant, inWatts, "Power that the card draws, not averaged").
			renamed("DCGM_FI_DEV_BOARD_POWER_RAW_WATTS"),
		dcgmGauge("DCGM_FI_DEV_POWER_MGMT_LIMIT", scopeOnce, backend.PowerLimitRequested, inWatts, "The power limit that was set").
			renamed("DCGM_FI_DEV_BOARD_POWER_LIMIT_REQUESTED_WATTS"),
		dcgmGauge("DCGM_FI_DEV_POWER_MGMT_LIMIT_MIN", scopeOnce, backend.PowerLimitMin, inWatts, "The lowest power limit that can be set").
			renamed("DCGM_FI_DEV_BOARD_POWER_LIMIT_MIN_WATTS"),
		dcgmGauge("DCGM_FI_DEV_POWER_MGMT_LIMIT_MAX", scopeOnce, backend.PowerLimitMax, inWatts, "The highest power limit that can be set").
			renamed("DCGM_FI_DEV_BOARD_POWER_LIMIT_MAX_WATTS"),
		dcgmGauge("DCGM_FI_DEV_ENFORCED_POWER_LIMIT", scopeOnce, backend.PowerLimit, inWatts, "The power limit in force").
			renamed("DCGM_FI_DEV_BOARD_POWER_LIMIT_ENFORCED_WATTS"),
		dcgmGauge("DCGM_FI_DEV_POWER_MGMT_LIMIT_DEF", scopeOnce, backend.PowerLimitDefault, inWatts, "The default power limit").
			renamed("DCGM_FI_DEV_BOARD_POWER_LIMIT_DEFAULT_WATTS"),

		// Utilization
		dcgmGauge("DCGM_FI_DEV_GPU_UTIL", scopeRepeated, backend.GPUUtilization, inPercent, "Time in which a kernel ran").
			replaced("DCGM_FI_DEV_GPU_UTIL_RATIO", inRatio).byDefault(),
		dcgmGauge("DCGM_FI_DEV_MEM_COPY_UTIL", scopeRepeated, backend.MemoryUtilization, inPercent, "Time in which memory was read or written").
			replaced("DCGM_FI_DEV_MEMORY_UTIL_RATIO", inRatio).byDefault(),
		dcgmGauge("DCGM_FI_DEV_ENC_UTIL", scopeRepeated, backend.EncoderUtilization, inPercent, "Use of the video encoder").
			replaced("DCGM_FI_DEV_ENC_UTIL_RATIO", inRatio).byDefault(),
		dcgmGauge("DCGM_FI_DEV_DEC_UTIL", scopeRepeated, backend.DecoderUtilization, inPercent, "Use of the video decoder").
			replaced("DCGM_FI_DEV_DEC_UTIL_RATIO", inRatio).byDefault(),

		// Memory
		dcgmGauge("DCGM_FI_DEV_FB_TOTAL", scopePerInstance, backend.MemoryTotal, inMebibytes, "All memory").
			replaced("DCGM_FI_DEV_FB_CAPACITY_BYTES", inBytes).byDefaultFrom49(),
		dcgmGauge("DCGM_FI_DEV_FB_FREE", scopePerInstance, backend.MemoryFree, inMebibytes, "Memory that can still be allocated").
			replaced("DCGM_FI_DEV_FB_FREE_BYTES", inBytes).byDefault(),
		dcgmGauge("DCGM_FI_DEV_FB_USED", scopePerInstance, backend.MemoryUsed, inMebibytes, "Memory that is allocated").
			replaced("DCGM_FI_DEV_FB_USED_BYTES", inBytes).byDefault(),
		dcgmGauge("DCGM_FI_DEV_FB_RESERVED", scopePerInstance, backend.MemoryReserved, inMebibytes, "Memory that the driver and firmware keep").
			replaced("DCGM_FI_DEV_FB_RESERVED_BYTES", inBytes).byDefault(),
		dcgmDerived("DCGM_FI_DEV_FB_USED_PERCENT", scopePerInstance, backend.NeedMemory, memoryUsedRatio, noUnit, "Allocated memory as a share of all that is not reserved, from 0 to 1").
			renamed("DCGM_FI_DEV_FB_USED_RATIO"),
		dcgmGauge("DCGM_FI_DEV_BAR1_TOTAL", scopeOnce, backend.BAR1Total, inMebibytes, "Size of BAR1, through which other devices reach the memory").
			replaced("DCGM_FI_DEV_BAR1_CAPACITY_BYTES", inBytes),
		dcgmGauge("DCGM_FI_DEV_BAR1_USED", scopeOnce, backend.BAR1Used, inMebibytes, "The part of BAR1 that is in use").
			replaced("DCGM_FI_DEV_BAR1_USED_BYTES", inBytes),
		dcgmDerived("DCGM_FI_DEV_BAR1_FREE", scopeOnce, backend.NeedExtras, bar1Free, inMebibytes, "The part of BAR1 that is free").
			replaced("DCGM_FI_DEV_BAR1_FREE_BYTES", inBytes),

		// Errors
		xidRow("DCGM_FI_DEV_XID_ERRORS").
			renamed("DCGM_FI_DEV_XID_ERROR").byDefault(),
		dcgmGauge("DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION", scopeRepeated, backend.RecoveryAction, noUnit, "As nvidia_recovery_action").
			renamed("DCGM_FI_DEV_GPU_RECOVERY_ACTION"),
		dcgmGauge("DCGM_FI_DEV_ECC_CURRENT", scopeRepeated, backend.ECCMode, noUnit, "Whether ECC is on").
			renamed("DCGM_FI_DEV_ECC_MODE"),
		dcgmGauge("DCGM_FI_DEV_ECC_PENDING", scopeRepeated, backend.ECCModePending, noUnit, "Whether ECC will be on after the next reset"),
		dcgmCounter("DCGM_FI_DEV_ECC_SBE_VOL_TOTAL", backend.ECCVolatileCorrected, noUnit, "Corrected ECC errors since the driver initialized the GPU"),
		dcgmCounter("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL", backend.ECCVolatileUncorrected, noUnit, "Uncorrected ECC errors since the driver initialized the GPU"),
		dcgmCounter("DCGM_FI_DEV_ECC_SBE_AGG_TOTAL", backend.ECCCorrected, noUnit, "Corrected ECC errors in the card's lifetime"),
		dcgmCounter("DCGM_FI_DEV_ECC_DBE_AGG_TOTAL", backend.ECCUncorrected, noUnit, "Uncorrected ECC errors in the card's lifetime"),
		dcgmCounter("DCGM_FI_DEV_RETIRED_SBE", backend.RetiredSingleBit, noUnit, "Pages taken out of use after single-bit errors").
			renamed("DCGM_FI_DEV_PAGE_RETIRED_SBE_TOTAL"),
		dcgmCounter("DCGM_FI_DEV_RETIRED_DBE", backend.RetiredDoubleBit, noUnit, "Pages taken out of use after a double-bit error").
			renamed("DCGM_FI_DEV_PAGE_RETIRED_DBE_TOTAL"),
		dcgmCounter("DCGM_FI_DEV_RETIRED_PENDING", backend.RetirementPending, noUnit, "Whether a page retirement waits for a reset").
			renamed("DCGM_FI_DEV_PAGE_RETIRED_PENDING"),
		dcgmCounter("DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", backend.RemappedUncorrectable, noUnit, "Memory rows replaced after an uncorrectable error").
			renamed("DCGM_FI_DEV_ROW_REMAP_UNCORRECTABLE_TOTAL").byDefault(),
		dcgmCounter("DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", backend.RemappedCorrectable, noUnit, "Memory rows replaced after correctable errors").
			renamed("DCGM_FI_DEV_ROW_REMAP_CORRECTABLE_TOTAL").byDefault(),
		dcgmGauge("DCGM_FI_DEV_ROW_REMAP_FAILURE", scopeRepeated, backend.RemapFailed, noUnit, "Whether a row remap has ever failed").
			renamed("DCGM_FI_DEV_ROW_REMAP_FAILED").byDefault(),
		dcgmGauge("DCGM_FI_DEV_BANKS_REMAP_ROWS_AVAIL_NONE", scopeOnce, backend.BanksWithoutSpareRows, noUnit, "Memory banks that have no spare row left").
			renamed("DCGM_FI_DEV_BANK_REMAP_AVAIL_NONE"),
		dcgmGauge("DCGM_FI_DEV_THRESHOLD_SRM", scopeRepeated, backend.SRAMThresholdExceeded, noUnit, "Whether SRAM errors have passed NVIDIA's limit").
			renamed("DCGM_FI_DEV_SRAM_EXCEEDED"),
		dcgmGauge("DCGM_FI_DEV_MEMORY_UNREPAIRABLE_FLAG", scopeRepeated, backend.MemoryUnrepairable, noUnit, "Whether the memory has a fault that cannot be repaired").
			renamed("DCGM_FI_DEV_MEMORY_UNREPAIRABLE"),
		dcgmGauge("DCGM_FI_DEV_ROW_REMAP_PENDING", scopeRepeated, backend.RemapPending, noUnit, "Whether a row remap waits for a reset"),

		// PCIe
		dcgmCounter("DCGM_FI_DEV_PCIE_REPLAY_COUNTER", backend.PCIeReplays, noUnit, "PCIe packets that had to be sent again").
			renamed("DCGM_FI_DEV_PCIE_REPLAY_TOTAL").byDefault(),
		dcgmGauge("DCGM_FI_DEV_PCIE_TX_THROUGHPUT", scopeOnce, backend.PCIeTransmit, inKilobytesPerSecond, "Traffic from the GPU over PCIe"),
		dcgmGauge("DCGM_FI_DEV_PCIE_RX_THROUGHPUT", scopeOnce, backend.PCIeReceive, inKilobytesPerSecond, "Traffic to the GPU over PCIe"),
		dcgmGauge("DCGM_FI_DEV_PCIE_LINK_GEN", scopeRepeated, backend.PCIeGeneration, noUnit, "PCIe generation in use"),
		dcgmGauge("DCGM_FI_DEV_PCIE_LINK_WIDTH", scopeRepeated, backend.PCIeWidth, noUnit, "PCIe lanes in use"),
		dcgmGauge("DCGM_FI_DEV_PCIE_MAX_LINK_GEN", scopeRepeated, backend.PCIeGenerationMax, noUnit, "Highest PCIe generation"),
		dcgmGauge("DCGM_FI_DEV_PCIE_MAX_LINK_WIDTH", scopeRepeated, backend.PCIeWidthMax, noUnit, "Most PCIe lanes"),

		// NVLink
		linkRateRow("DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", allLinksRate, "Payload on all NVLinks, both ways").
			replaced("DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND", inBytesPerSecond).byDefault(),
		linkRateRow("DCGM_FI_DEV_NVLINK_BANDWIDTH_L0", firstLinkRate, "Payload on NVLink 0, both ways").
			replaced("DCGM_FI_DEV_NVLINK_THROUGHPUT_L0_BYTES_PER_SECOND", inBytesPerSecond),
		dcgmCounter("DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", backend.LinkFlitErrors, noUnit, "CRC errors in flow control, on all NVLinks").
			renamed("DCGM_FI_DEV_NVLINK_CRC_FLIT_ERROR_TOTAL"),
		dcgmCounter("DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_COUNT_TOTAL", backend.LinkDataErrors, noUnit, "CRC errors in data, on all NVLinks").
			renamed("DCGM_FI_DEV_NVLINK_CRC_DATA_ERROR_TOTAL"),
		dcgmCounter("DCGM_FI_DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", backend.LinkReplays, noUnit, "Replays on all NVLinks").
			renamed("DCGM_FI_DEV_NVLINK_REPLAY_ERROR_TOTAL"),
		dcgmCounter("DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", backend.LinkRecoveries, noUnit, "Recoveries on all NVLinks").
			renamed("DCGM_FI_DEV_NVLINK_RECOVERY_ERROR_TOTAL"),
		dcgmGauge("DCGM_FI_DEV_FABRIC_HEALTH_MASK", scopeRepeated, backend.FabricHealth, noUnit, "As nvidia_fabric_health_mask"),
		dcgmGauge("DCGM_FI_DEV_FABRIC_HEALTH_SUMMARY", scopeRepeated, backend.FabricSummary, noUnit, "As nvidia_fabric_health_status"),

		// Settings
		dcgmGauge("DCGM_FI_DEV_PERSISTENCE_MODE", scopeRepeated, backend.PersistenceMode, noUnit, "Whether persistence mode is on").
			renamed("DCGM_FI_DEV_GPU_PERSISTENCE_MODE"),
		dcgmGauge("DCGM_FI_DEV_COMPUTE_MODE", scopeRepeated, backend.ComputeMode, noUnit, "As nvidia_compute_mode").
			renamed("DCGM_FI_DEV_GPU_COMPUTE_MODE"),
		dcgmGauge("DCGM_FI_DEV_MIG_MODE", scopeRepeated, backend.MIGMode, noUnit, "Whether the GPU is partitioned"),
		dcgmGauge("DCGM_FI_DEV_VGPU_LICENSE_STATUS", scopeRepeated, backend.Licensed, noUnit, "Whether a virtual GPU has its licence").byDefault(),
		dcgmDerived("DCGM_FI_DEV_COUNT", scopeRepeated, 0, gpuCount, noUnit, "The number of GPUs that the driver counts").
			renamed("DCGM_FI_SYSTEM_GPU_QUANTITY"),

		// Profiling
		dcgmGauge("DCGM_FI_PROF_GR_ENGINE_ACTIVE", scopePerInstance, backend.GraphicsActivity, noUnit, "Share of time in which the graphics or compute engine was busy").
			renamed("DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO").byDefault(),
		dcgmGauge("DCGM_FI_PROF_SM_ACTIVE", scopePerInstance, backend.SMActivity, noUnit, "Share of time in which an SM had a warp, averaged over SMs").
			renamed("DCGM_FI_PROF_SM_UTIL_RATIO"),
		dcgmGauge("DCGM_FI_PROF_SM_OCCUPANCY", scopePerInstance, backend.SMOccupancy, noUnit, "Resident warps as a share of the most that the SMs can hold").
			renamed("DCGM_FI_PROF_SM_OCCUPANCY_RATIO"),
		dcgmGauge("DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", scopePerInstance, backend.TensorActivity, noUnit, "Share of time in which the tensor cores were busy").
			renamed("DCGM_FI_PROF_TENSOR_UTIL_RATIO").byDefault(),
		dcgmGauge("DCGM_FI_PROF_DRAM_ACTIVE", scopePerInstance, backend.MemoryActivity, noUnit, "Share of the memory bandwidth that was used").
			renamed("DCGM_FI_PROF_DRAM_UTIL_RATIO").byDefault(),
		dcgmGauge("DCGM_FI_PROF_PIPE_FP64_ACTIVE", scopePerInstance, backend.FP64Activity, noUnit, "Share of time in which the FP64 pipes were busy").
			renamed("DCGM_FI_PROF_FP64_UTIL_RATIO"),
		dcgmGauge("DCGM_FI_PROF_PIPE_FP32_ACTIVE", scopePerInstance, backend.FP32Activity, noUnit, "Share of time in which the FP32 pipes were busy").
			renamed("DCGM_FI_PROF_FP32_UTIL_RATIO"),
		dcgmGauge("DCGM_FI_PROF_PIPE_FP16_ACTIVE", scopePerInstance, backend.FP16Activity, noUnit, "Share of time in which the FP16 pipes were busy").
			renamed("DCGM_FI_PROF_FP16_UTIL_RATIO"),
		dcgmGauge("DCGM_FI_PROF_PCIE_TX_BYTES", scopeOnce, backend.ProfiledTransmit, noUnit, "Bytes per second from the GPU over PCIe").byDefault(),
		dcgmGauge("DCGM_FI_PROF_PCIE_RX_BYTES", scopeOnce, backend.ProfiledReceive, noUnit, "Bytes per second to the GPU over PCIe").byDefault(),
		dcgmGauge("DCGM_FI_PROF_NVLINK_TX_BYTES", scopeOnce, backend.ProfiledLinkTransmit, noUnit, "Bytes per second from the GPU over NVLink"),
		dcgmGauge("DCGM_FI_PROF_NVLINK_RX_BYTES", scopeOnce, backend.ProfiledLinkReceive, noUnit, "Bytes per second to the GPU over NVLink"),

		// Labels
		dcgmLabel("DCGM_FI_DRIVER_VERSION", 0, driverVersion, "The version of the driver").
			renamed("DCGM_FI_SYSTEM_DRIVER_VERSION").byDefault(),
		dcgmLabel("DCGM_FI_NVML_VERSION", backend.NeedInventory, nvmlVersion, "The version of NVML").
			renamed("DCGM_FI_SYSTEM_NVML_VERSION"),
		dcgmLabel("DCGM_FI_DEV_NAME", 0, modelName, "The card's model").
			renamed("DCGM_FI_DEV_GPU_NAME"),
		dcgmLabel("DCGM_FI_DEV_MINOR_NUMBER", 0, minorNumber, "The value of the label minor in the other metrics").
			renamed("DCGM_FI_DEV_GPU_MINOR_NUMBER"),
		dcgmLabel("DCGM_FI_DEV_BRAND", backend.NeedInventory, brand, "The card's brand").
			renamed("DCGM_FI_DEV_GPU_BRAND"),
		dcgmLabel("DCGM_FI_DEV_SERIAL", backend.NeedDevice, serial, "The card's serial number").
			renamed("DCGM_FI_DEV_BOARD_SERIAL"),
		dcgmLabel("DCGM_FI_DEV_VBIOS_VERSION", backend.NeedDevice, vbios, "The version of its VBIOS"),
		dcgmLabel("DCGM_FI_DEV_OEM_INFOROM_VER", backend.NeedInventory, oemInforom, "The version of its InfoROM's OEM object").
			renamed("DCGM_FI_DEV_INFOROM_OEM_VERSION"),
		dcgmLabel("DCGM_FI_DEV_ECC_INFOROM_VER", backend.NeedInventory, eccInforom, "The version of its InfoROM's ECC object").
			renamed("DCGM_FI_DEV_INFOROM_ECC_VERSION"),
		dcgmLabel("DCGM_FI_DEV_POWER_INFOROM_VER", backend.NeedInventory, powerInforom, "The version of its InfoROM's power object").
			renamed("DCGM_FI_DEV_INFOROM_POWER_VERSION"),
		dcgmLabel("DCGM_FI_DEV_INFOROM_IMAGE_VER", backend.NeedInventory, inforomImage, "The version of the whole InfoROM").
			renamed("DCGM_FI_DEV_INFOROM_IMAGE_VERSION"),
	}
}

// linkRateRow returns an NVLink bandwidth field. Its value is a rate, but before 4.9 its type was counter.
func linkRateRow(name string, rate dcgmNumber, help string) dcgmRow {
	row := dcgmDerived(name, scopeOnce, backend.NeedNVLink, rate, inMegabytesPerSecond, help)
	row.old.kind = "counter"
	return row
}

func allLinksRate(v *fold.View, dev *backend.Device, _ *backend.Readings) backend.Reading {
	return v.Traffic[dev.UUID].All.Rate
}

func firstLinkRate(v *fold.View, dev *backend.Device, _ *backend.Readings) backend.Reading {
	return v.Traffic[dev.UUID].First.Rate
}

// memoryUsedRatio divides by used plus free, which is the total without the reserved memory.
func memoryUsedRatio(_ *fold.View, _ *backend.Device, readings *backend.Readings) backend.Reading {
	used := readings[backend.MemoryUsed]
	free := readings[backend.MemoryFree]
	if !used.OK() {
		return used
	}
	if !free.OK() {
		return free
	}
	return backend.Value(used.Value/(used.Value+free.Value)).Within(0, 1)
}

func bar1Free(_ *fold.View, _ *backend.Device, readings *backend.Readings) backend.Reading {
	total := readings[backend.BAR1Total]
	used := readings[backend.BAR1Used]
	if !total.OK() {
		return total
	}
	if !used.OK() {
		return used
	}
	return backend.Value(total.Value-used.Value).Within(0, total.Value)
}

func gpuCount(v *fold.View, dev *backend.Device, _ *backend.Readings) backend.Reading {
	if !dev.Up() {
		return backend.Reading{}
	}
	return backend.Value(float64(v.Snapshot.Driver.Count))
}
