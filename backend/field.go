package backend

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

// specs gives each field its name in a recording, its topics and its possible values.
var specs = [NumFields]struct {
	name      string
	need      Need
	low, high float64
}{
	Temperature:           {"temperature", NeedDevice, 0, 200},
	MemoryTemperature:     {"memory_temperature", NeedDevice, 1, 200},
	SlowdownTemperature:   {"slowdown_temperature", NeedDevice, 1, 200},
	ShutdownTemperature:   {"shutdown_temperature", NeedDevice, 1, 200},
	FanSpeed:              {"fan_speed", NeedDevice, 0, 200}, // a target, which may exceed 100
	MemoryTotal:           {"memory_total", NeedMemory, 1, MaxBytes},
	MemoryUsed:            {"memory_used", NeedMemory, 0, MaxBytes},
	MemoryFree:            {"memory_free", NeedMemory, 0, MaxBytes},
	MemoryReserved:        {"memory_reserved", NeedMemory, 0, MaxBytes},
	GPUUtilization:        {"gpu_utilization", NeedDevice, 0, 100},
	GPUUtilizationAverage: {"gpu_utilization_average", NeedDevice, 0, 100},
	MemoryUtilization:     {"memory_utilization", NeedDevice, 0, 100},
	EncoderUtilization:    {"encoder_utilization", NeedDevice, 0, 100},
	DecoderUtilization:    {"decoder_utilization", NeedDevice, 0, 100},
	Power:                 {"power", NeedDevice, 0, maxMilliwatts},
	PowerAverage:          {"power_average", NeedDevice, 0, maxMilliwatts},
	PowerLimit:            {"power_limit", NeedDevice | NeedEnergy, 1, maxMilliwatts},
	PowerLimitDefault:     {"power_limit_default", NeedDevice, 1, maxMilliwatts},
	Energy:                {"energy", NeedDevice | NeedEnergy, 0, 1 << 53},
	PersistenceMode:       {"persistence_mode", NeedDevice, 0, 1},
	ComputeMode:           {"compute_mode", NeedDevice, 0, 3},
	RecoveryAction:        {"recovery_action", NeedDevice, 0, 31},

	GraphicsClock:       {"graphics_clock", NeedClocks, 0, maxMHz},
	SMClock:             {"sm_clock", NeedClocks, 0, maxMHz},
	MemoryClock:         {"memory_clock", NeedClocks, 0, maxMHz},
	GraphicsClockMax:    {"graphics_clock_max", NeedClocks, 1, maxMHz},
	SMClockMax:          {"sm_clock_max", NeedClocks, 1, maxMHz},
	MemoryClockMax:      {"memory_clock_max", NeedClocks, 1, maxMHz},
	PerformanceState:    {"performance_state", NeedClocks, 0, 15},
	ClockEvents:         {"clock_events", NeedClocks, 0, 1 << 24},
	PowerCapTime:        {"power_cap_time", NeedClocks, 0, MaxCounter},
	ThermalTime:         {"thermal_time", NeedClocks, 0, MaxCounter},
	SyncBoostTime:       {"sync_boost_time", NeedClocks, 0, MaxCounter},
	BoardLimitTime:      {"board_limit_time", NeedClocks, 0, MaxCounter},
	LowUtilizationTime:  {"low_utilization_time", NeedClocks, 0, MaxCounter},
	ReliabilityTime:     {"reliability_time", NeedClocks, 0, MaxCounter},
	SoftwareThermalTime: {"software_thermal_time", NeedClocks, 0, MaxCounter},
	HardwareThermalTime: {"hardware_thermal_time", NeedClocks, 0, MaxCounter},
	PowerBrakeTime:      {"power_brake_time", NeedClocks, 0, MaxCounter},

	PCIeGeneration:    {"pcie_generation", NeedPCIe, 1, 16},
	PCIeWidth:         {"pcie_width", NeedPCIe, 1, 32},
	PCIeGenerationMax: {"pcie_generation_max", NeedPCIe, 1, 16},
	PCIeWidthMax:      {"pcie_width_max", NeedPCIe, 1, 32},
	PCIeTransmit:      {"pcie_transmit", NeedPCIe, 0, 1e9},
	PCIeReceive:       {"pcie_receive", NeedPCIe, 0, 1e9},
	PCIeReplays:       {"pcie_replays", NeedPCIe, 0, maxCount32},

	ECCCorrected:           {"ecc_corrected", NeedECC, 0, MaxCounter},
	ECCUncorrected:         {"ecc_uncorrected", NeedECC, 0, MaxCounter},
	ECCVolatileCorrected:   {"ecc_volatile_corrected", NeedECC, 0, MaxCounter},
	ECCVolatileUncorrected: {"ecc_volatile_uncorrected", NeedECC, 0, MaxCounter},
	ECCMode:                {"ecc_mode", NeedECC, 0, 1},
	ECCModePending:         {"ecc_mode_pending", NeedECC, 0, 1},
	RemappedCorrectable:    {"remapped_correctable", NeedECC, 0, maxRows},
	RemappedUncorrectable:  {"remapped_uncorrectable", NeedECC, 0, maxRows},
	RemapPending:           {"remap_pending", NeedECC, 0, 1},
	RemapFailed:            {"remap_failed", NeedECC, 0, 1},
	RetiredSingleBit:       {"retired_single_bit", NeedECC, 0, maxRows},
	RetiredDoubleBit:       {"retired_double_bit", NeedECC, 0, maxRows},
	RetirementPending:      {"retirement_pending", NeedECC, 0, 1},

	ComputeProcesses:  {"compute_processes", NeedProcesses, 0, maxCount32},
	GraphicsProcesses: {"graphics_processes", NeedProcesses, 0, maxCount32},

	FabricState:    {"fabric_state", NeedNVLink, 1, 4},
	MIGMode:        {"mig_mode", NeedMIG | NeedLists | NeedProfiling, 0, 1},
	MIGModePending: {"mig_mode_pending", NeedMIG, 0, 1},

	GraphicsActivity: {"graphics_activity", NeedProfiling, 0, 1},
	SMActivity:       {"sm_activity", NeedProfiling, 0, 1},
	SMOccupancy:      {"sm_occupancy", NeedProfiling, 0, 1},
	TensorActivity:   {"tensor_activity", NeedProfiling, 0, 1},
	MemoryActivity:   {"memory_activity", NeedProfiling, 0, 1},
	FP64Activity:     {"fp64_activity", NeedPipes, 0, 1},
	FP32Activity:     {"fp32_activity", NeedPipes, 0, 1},
	FP16Activity:     {"fp16_activity", NeedPipes, 0, 1},

	ProfiledTransmit:     {"profiled_transmit", NeedTraffic, 0, maxRate},
	ProfiledReceive:      {"profiled_receive", NeedTraffic, 0, maxRate},
	ProfiledLinkTransmit: {"profiled_link_transmit", NeedTraffic, 0, maxRate},
	ProfiledLinkReceive:  {"profiled_link_receive", NeedTraffic, 0, maxRate},

	Licensed: {"licensed", NeedLicense, 0, 1},

	LinkFlitErrors: {"link_flit_errors", NeedLinkTotals, 0, MaxCounter},
	LinkDataErrors: {"link_data_errors", NeedLinkTotals, 0, MaxCounter},
	LinkReplays:    {"link_replays", NeedLinkTotals, 0, MaxCounter},
	LinkRecoveries: {"link_recoveries", NeedLinkTotals, 0, MaxCounter},
}

// Need returns topics that, asked for together, have the field read.
func (f Field) Need() Need {
	need := specs[f].need
	if need.Any(NeedPipes | NeedTraffic) {
		need |= NeedProfiling
	}
	return need
}
