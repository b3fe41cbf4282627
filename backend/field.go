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
)

// specs gives each field its topics and its possible values.
var specs = [NumFields]struct {
	need      Need
	low, high float64
}{
	Temperature:           {NeedDevice, 0, 200},
	MemoryTemperature:     {NeedDevice, 1, 200},
	SlowdownTemperature:   {NeedDevice, 1, 200},
	ShutdownTemperature:   {NeedDevice, 1, 200},
	FanSpeed:              {NeedDevice, 0, 200}, // a target, which may exceed 100
	MemoryTotal:           {NeedMemory, 1, MaxBytes},
	MemoryUsed:            {NeedMemory, 0, MaxBytes},
	MemoryFree:            {NeedMemory, 0, MaxBytes},
	MemoryReserved:        {NeedMemory, 0, MaxBytes},
	GPUUtilization:        {NeedDevice, 0, 100},
	GPUUtilizationAverage: {NeedDevice, 0, 100},
	MemoryUtilization:     {NeedDevice, 0, 100},
	EncoderUtilization:    {NeedDevice, 0, 100},
	DecoderUtilization:    {NeedDevice, 0, 100},
	Power:                 {NeedDevice, 0, maxMilliwatts},
	PowerAverage:          {NeedDevice, 0, maxMilliwatts},
	PowerLimit:            {NeedDevice | NeedEnergy, 1, maxMilliwatts},
	PowerLimitDefault:     {NeedDevice, 1, maxMilliwatts},
	Energy:                {NeedDevice | NeedEnergy, 0, 1 << 53},
	PersistenceMode:       {NeedDevice, 0, 1},
	ComputeMode:           {NeedDevice, 0, 3},
	RecoveryAction:        {NeedDevice, 0, 31},

	GraphicsClock:       {NeedClocks, 0, maxMHz},
	SMClock:             {NeedClocks, 0, maxMHz},
	MemoryClock:         {NeedClocks, 0, maxMHz},
	GraphicsClockMax:    {NeedClocks, 1, maxMHz},
	SMClockMax:          {NeedClocks, 1, maxMHz},
	MemoryClockMax:      {NeedClocks, 1, maxMHz},
	PerformanceState:    {NeedClocks, 0, 15},
	ClockEvents:         {NeedClocks, 0, 1 << 24},
	PowerCapTime:        {NeedClocks, 0, MaxCounter},
	ThermalTime:         {NeedClocks, 0, MaxCounter},
	SyncBoostTime:       {NeedClocks, 0, MaxCounter},
	BoardLimitTime:      {NeedClocks, 0, MaxCounter},
	LowUtilizationTime:  {NeedClocks, 0, MaxCounter},
	ReliabilityTime:     {NeedClocks, 0, MaxCounter},
	SoftwareThermalTime: {NeedClocks, 0, MaxCounter},
	HardwareThermalTime: {NeedClocks, 0, MaxCounter},
	PowerBrakeTime:      {NeedClocks, 0, MaxCounter},

	PCIeGeneration:    {NeedPCIe, 1, 16},
	PCIeWidth:         {NeedPCIe, 1, 32},
	PCIeGenerationMax: {NeedPCIe, 1, 16},
	PCIeWidthMax:      {NeedPCIe, 1, 32},
	PCIeTransmit:      {NeedPCIe, 0, 1e9},
	PCIeReceive:       {NeedPCIe, 0, 1e9},
	PCIeReplays:       {NeedPCIe, 0, maxCount32},

	ECCCorrected:           {NeedECC, 0, MaxCounter},
	ECCUncorrected:         {NeedECC, 0, MaxCounter},
	ECCVolatileCorrected:   {NeedECC, 0, MaxCounter},
	ECCVolatileUncorrected: {NeedECC, 0, MaxCounter},
	ECCMode:                {NeedECC, 0, 1},
	ECCModePending:         {NeedECC, 0, 1},
	RemappedCorrectable:    {NeedECC, 0, maxRows},
	RemappedUncorrectable:  {NeedECC, 0, maxRows},
	RemapPending:           {NeedECC, 0, 1},
	RemapFailed:            {NeedECC, 0, 1},
	RetiredSingleBit:       {NeedECC, 0, maxRows},
	RetiredDoubleBit:       {NeedECC, 0, maxRows},
	RetirementPending:      {NeedECC, 0, 1},

	ComputeProcesses:  {NeedProcesses, 0, maxCount32},
	GraphicsProcesses: {NeedProcesses, 0, maxCount32},

	FabricState:    {NeedNVLink, 1, 4},
	MIGMode:        {NeedMIG | NeedSamples | NeedProfiling, 0, 1},
	MIGModePending: {NeedMIG, 0, 1},

	GraphicsActivity: {NeedProfiling, 0, 1},
	SMActivity:       {NeedProfiling, 0, 1},
	SMOccupancy:      {NeedProfiling, 0, 1},
	TensorActivity:   {NeedProfiling, 0, 1},
	MemoryActivity:   {NeedProfiling, 0, 1},
}

// Readings holds one Reading for each Field.
type Readings [NumFields]Reading

// Set stores a reading, as Failed if its value is impossible.
func (rs *Readings) Set(f Field, r Reading) {
	if f == MemoryTemperature && r == Value(0) {
		r.Status = Unsupported // how cards without the sensor answer
	}
	rs[f] = r.Within(specs[f].low, specs[f].high)
}

// SetMemory stores the four memory figures, and fails any part that exceeds the whole.
func (rs *Readings) SetMemory(total, used, free, reserved Reading) {
	rs.Set(MemoryTotal, total)
	limit := float64(MaxBytes)
	if total.OK() {
		limit = rs[MemoryTotal].Value
		if !rs[MemoryTotal].OK() {
			limit = -1 // the figures come from one call, and are garbage together
		}
	}
	rs.Set(MemoryUsed, used.Within(0, limit))
	rs.Set(MemoryFree, free.Within(0, limit))
	rs.Set(MemoryReserved, reserved.Within(0, limit))
}
