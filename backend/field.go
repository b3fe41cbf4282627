package backend

import "time"

// A Field is one number that a GPU has.
type Field int

// The fields. Units are NVML's.
const (
	Temperature Field = iota // °C
	MemoryTemperature
	SlowdownTemperature
	ShutdownTemperature
	FanSpeed    // percent
	MemoryTotal // bytes
	MemoryUsed  // without MemoryReserved, where the driver tells them apart
	MemoryFree
	MemoryReserved
	GPUUtilization // percent
	GPUUtilizationAverage
	MemoryUtilization
	EncoderUtilization
	DecoderUtilization
	Power // mW
	PowerAverage
	PowerLimit
	PowerLimitDefault
	Energy // mJ
	PersistenceMode
	ComputeMode
	RecoveryAction

	GraphicsClock // MHz
	SMClock
	MemoryClock
	GraphicsClockMax
	SMClockMax
	MemoryClockMax
	PerformanceState
	ClockEvents  // bit mask
	PowerCapTime // ns
	ThermalTime
	SyncBoostTime
	BoardLimitTime
	LowUtilizationTime
	ReliabilityTime
	SoftwareThermalTime
	HardwareThermalTime
	PowerBrakeTime

	PCIeGeneration
	PCIeWidth
	PCIeGenerationMax
	PCIeWidthMax
	PCIeTransmit // KB/s
	PCIeReceive
	PCIeReplays

	ECCCorrected
	ECCUncorrected
	ECCVolatileCorrected
	ECCVolatileUncorrected
	ECCMode
	ECCModePending
	RemappedCorrectable
	RemappedUncorrectable
	RemapPending
	RemapFailed
	RetiredSingleBit
	RetiredDoubleBit
	RetirementPending

	ComputeProcesses
	GraphicsProcesses

	FabricState // 1 not started, 2 in progress, 3 completed, 4 failed
	MIGMode
	MIGModePending

	GraphicsActivity // ratio
	SMActivity
	SMOccupancy
	TensorActivity
	MemoryActivity
	FP64Activity
	FP32Activity
	FP16Activity
	ProfiledTransmit // bytes per second over PCIe
	ProfiledReceive
	ProfiledLinkTransmit // bytes per second over all NVLinks
	ProfiledLinkReceive

	Licensed // a vGPU's licence

	LinkFlitErrors // over all NVLinks
	LinkDataErrors
	LinkReplays
	LinkRecoveries

	ThermalMargin // °C below the nearest slowdown threshold
	FabricHealth  // bit mask
	FabricSummary // 1 healthy, 2 unhealthy, 3 limited capacity
	SRAMThresholdExceeded
	MemoryUnrepairable
	ChannelRepairPending
	TPCRepairPending
	BanksWithoutSpareRows
	InforomCorrupt

	PowerInstant // mW
	PowerLimitRequested
	PowerLimitMin
	PowerLimitMax
	VideoClock // MHz
	BAR1Total  // bytes
	BAR1Used

	NumFields
)

// Bounds of what a driver can truthfully report.
const (
	MaxCounter = 1 << 62
	MaxBytes   = 1 << 46
	// MaxWatts is more than any GPU module draws.
	MaxWatts = 5000

	maxCount32    = 1<<32 - 2
	maxMilliwatts = MaxWatts * 1000
	maxMHz        = 100_000
	maxRows       = 1 << 24
	maxRate       = 1e14
)

// How often a field is read. Counters and gauges that move are read in every cycle.
const (
	everyCycle = 0
	slow       = SlowPeriod
	hourly     = time.Hour
)

// specs gives each field its name in a recording, its topics, its possible values and its period.
var specs = [NumFields]struct {
	name      string
	need      Need
	low, high float64
	period    time.Duration
}{
	Temperature:           {"temperature", NeedDevice, 0, 200, everyCycle},
	MemoryTemperature:     {"memory_temperature", NeedDevice, 1, 200, everyCycle},
	SlowdownTemperature:   {"slowdown_temperature", NeedDevice, 1, 200, slow},
	ShutdownTemperature:   {"shutdown_temperature", NeedDevice, 1, 200, slow},
	FanSpeed:              {"fan_speed", NeedDevice, 0, 200, everyCycle}, // a target, which may exceed 100
	MemoryTotal:           {"memory_total", NeedMemory, 1, MaxBytes, everyCycle},
	MemoryUsed:            {"memory_used", NeedMemory, 0, MaxBytes, everyCycle},
	MemoryFree:            {"memory_free", NeedMemory, 0, MaxBytes, everyCycle},
	MemoryReserved:        {"memory_reserved", NeedMemory, 0, MaxBytes, everyCycle},
	GPUUtilization:        {"gpu_utilization", NeedDevice, 0, 100, everyCycle},
	GPUUtilizationAverage: {"gpu_utilization_average", NeedDevice, 0, 100, everyCycle},
	MemoryUtilization:     {"memory_utilization", NeedDevice, 0, 100, everyCycle},
	EncoderUtilization:    {"encoder_utilization", NeedDevice, 0, 100, everyCycle},
	DecoderUtilization:    {"decoder_utilization", NeedDevice, 0, 100, everyCycle},
	Power:                 {"power", NeedDevice, 0, maxMilliwatts, everyCycle},
	PowerAverage:          {"power_average", NeedDevice, 0, maxMilliwatts, everyCycle},
	PowerLimit:            {"power_limit", NeedDevice | NeedEnergy, 1, maxMilliwatts, everyCycle},
	PowerLimitDefault:     {"power_limit_default", NeedDevice, 1, maxMilliwatts, slow},
	Energy:                {"energy", NeedDevice | NeedEnergy, 0, 1 << 53, everyCycle},
	PersistenceMode:       {"persistence_mode", NeedDevice, 0, 1, everyCycle},
	ComputeMode:           {"compute_mode", NeedDevice, 0, 3, everyCycle},
	RecoveryAction:        {"recovery_action", NeedDevice, 0, 31, everyCycle},

	GraphicsClock:       {"graphics_clock", NeedClocks, 0, maxMHz, everyCycle},
	SMClock:             {"sm_clock", NeedClocks, 0, maxMHz, everyCycle},
	MemoryClock:         {"memory_clock", NeedClocks, 0, maxMHz, everyCycle},
	GraphicsClockMax:    {"graphics_clock_max", NeedClocks, 1, maxMHz, slow},
	SMClockMax:          {"sm_clock_max", NeedClocks, 1, maxMHz, slow},
	MemoryClockMax:      {"memory_clock_max", NeedClocks, 1, maxMHz, slow},
	PerformanceState:    {"performance_state", NeedClocks, 0, 15, everyCycle},
	ClockEvents:         {"clock_events", NeedClocks, 0, 1 << 24, everyCycle},
	PowerCapTime:        {"power_cap_time", NeedClocks, 0, MaxCounter, everyCycle},
	ThermalTime:         {"thermal_time", NeedClocks, 0, MaxCounter, everyCycle},
	SyncBoostTime:       {"sync_boost_time", NeedClocks, 0, MaxCounter, everyCycle},
	BoardLimitTime:      {"board_limit_time", NeedClocks, 0, MaxCounter, everyCycle},
	LowUtilizationTime:  {"low_utilization_time", NeedClocks, 0, MaxCounter, everyCycle},
	ReliabilityTime:     {"reliability_time", NeedClocks, 0, MaxCounter, everyCycle},
	SoftwareThermalTime: {"software_thermal_time", NeedClocks, 0, MaxCounter, everyCycle},
	HardwareThermalTime: {"hardware_thermal_time", NeedClocks, 0, MaxCounter, everyCycle},
	PowerBrakeTime:      {"power_brake_time", NeedClocks, 0, MaxCounter, everyCycle},

	PCIeGeneration:    {"pcie_generation", NeedPCIe, 1, 16, everyCycle},
	PCIeWidth:         {"pcie_width", NeedPCIe, 1, 32, everyCycle},
	PCIeGenerationMax: {"pcie_generation_max", NeedPCIe, 1, 16, slow},
	PCIeWidthMax:      {"pcie_width_max", NeedPCIe, 1, 32, slow},
	PCIeTransmit:      {"pcie_transmit", NeedPCIe, 0, 1e9, everyCycle},
	PCIeReceive:       {"pcie_receive", NeedPCIe, 0, 1e9, everyCycle},
	PCIeReplays:       {"pcie_replays", NeedPCIe, 0, maxCount32, everyCycle},

	ECCCorrected:           {"ecc_corrected", NeedECC, 0, MaxCounter, everyCycle},
	ECCUncorrected:         {"ecc_uncorrected", NeedECC, 0, MaxCounter, everyCycle},
	ECCVolatileCorrected:   {"ecc_volatile_corrected", NeedECC, 0, MaxCounter, everyCycle},
	ECCVolatileUncorrected: {"ecc_volatile_uncorrected", NeedECC, 0, MaxCounter, everyCycle},
	ECCMode:                {"ecc_mode", NeedECC, 0, 1, everyCycle},
	ECCModePending:         {"ecc_mode_pending", NeedECC, 0, 1, everyCycle},
	RemappedCorrectable:    {"remapped_correctable", NeedECC, 0, maxRows, everyCycle},
	RemappedUncorrectable:  {"remapped_uncorrectable", NeedECC, 0, maxRows, everyCycle},
	RemapPending:           {"remap_pending", NeedECC, 0, 1, everyCycle},
	RemapFailed:            {"remap_failed", NeedECC, 0, 1, everyCycle},
	RetiredSingleBit:       {"retired_single_bit", NeedECC, 0, maxRows, everyCycle},
	RetiredDoubleBit:       {"retired_double_bit", NeedECC, 0, maxRows, everyCycle},
	RetirementPending:      {"retirement_pending", NeedECC, 0, 1, everyCycle},

	ComputeProcesses:  {"compute_processes", NeedProcesses, 0, maxCount32, everyCycle},
	GraphicsProcesses: {"graphics_processes", NeedProcesses, 0, maxCount32, everyCycle},

	FabricState:    {"fabric_state", NeedNVLink, 1, 4, everyCycle},
	MIGMode:        {"mig_mode", NeedMIG | NeedLists | NeedProfiling | NeedNVLink, 0, 1, everyCycle},
	MIGModePending: {"mig_mode_pending", NeedMIG, 0, 1, everyCycle},

	GraphicsActivity: {"graphics_activity", NeedProfiling, 0, 1, everyCycle},
	SMActivity:       {"sm_activity", NeedProfiling, 0, 1, everyCycle},
	SMOccupancy:      {"sm_occupancy", NeedProfiling, 0, 1, everyCycle},
	TensorActivity:   {"tensor_activity", NeedProfiling, 0, 1, everyCycle},
	MemoryActivity:   {"memory_activity", NeedProfiling, 0, 1, everyCycle},
	FP64Activity:     {"fp64_activity", NeedPipes, 0, 1, everyCycle},
	FP32Activity:     {"fp32_activity", NeedPipes, 0, 1, everyCycle},
	FP16Activity:     {"fp16_activity", NeedPipes, 0, 1, everyCycle},

	ProfiledTransmit:     {"profiled_transmit", NeedTraffic, 0, maxRate, everyCycle},
	ProfiledReceive:      {"profiled_receive", NeedTraffic, 0, maxRate, everyCycle},
	ProfiledLinkTransmit: {"profiled_link_transmit", NeedTraffic, 0, maxRate, everyCycle},
	ProfiledLinkReceive:  {"profiled_link_receive", NeedTraffic, 0, maxRate, everyCycle},

	Licensed: {"licensed", NeedLicense, 0, 1, everyCycle},

	LinkFlitErrors: {"link_flit_errors", NeedLinkTotals, 0, MaxCounter, everyCycle},
	LinkDataErrors: {"link_data_errors", NeedLinkTotals, 0, MaxCounter, everyCycle},
	LinkReplays:    {"link_replays", NeedLinkTotals, 0, MaxCounter, everyCycle},
	LinkRecoveries: {"link_recoveries", NeedLinkTotals, 0, MaxCounter, everyCycle},

	ThermalMargin:         {"thermal_margin", NeedDevice, -100, 200, everyCycle},
	FabricHealth:          {"fabric_health", NeedNVLink, 1, 1 << 30, everyCycle},
	FabricSummary:         {"fabric_summary", NeedNVLink, 1, 15, everyCycle},
	SRAMThresholdExceeded: {"sram_threshold_exceeded", NeedECC, 0, 1, slow},
	MemoryUnrepairable:    {"memory_unrepairable", NeedECC, 0, 1, slow},
	ChannelRepairPending:  {"channel_repair_pending", NeedECC, 0, 1, slow},
	TPCRepairPending:      {"tpc_repair_pending", NeedECC, 0, 1, slow},
	BanksWithoutSpareRows: {"banks_without_spare_rows", NeedECC, 0, maxRows, slow},
	InforomCorrupt:        {"inforom_corrupt", NeedECC, 0, 1, hourly},

	PowerInstant:        {"power_instant", NeedExtras, 0, maxMilliwatts, everyCycle},
	PowerLimitRequested: {"power_limit_requested", NeedExtras, 1, maxMilliwatts, everyCycle},
	PowerLimitMin:       {"power_limit_min", NeedExtras, 0, maxMilliwatts, slow},
	PowerLimitMax:       {"power_limit_max", NeedExtras, 1, maxMilliwatts, slow},
	VideoClock:          {"video_clock", NeedExtras, 0, maxMHz, everyCycle},
	BAR1Total:           {"bar1_total", NeedExtras, 1, MaxBytes, everyCycle},
	BAR1Used:            {"bar1_used", NeedExtras, 0, MaxBytes, everyCycle},
}

// Need returns topics that, asked for together, have the field read.
func (f Field) Need() Need {
	need := specs[f].need
	if need.Any(NeedPipes | NeedTraffic) {
		need |= NeedProfiling
	}
	return need
}

// Period returns how long a reading of the field may be used again, or 0 if it is read in every cycle.
func (f Field) Period() time.Duration { return specs[f].period }
