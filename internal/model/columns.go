package model

// A Column is one figure of a usage record. Its entry in Columns gives its key in records, JSON
// and CSV, how it adds up, its form in a table, and its line in the manual.
type Column int

// The columns, in the order of the CSV. A new one goes last.
const (
	AllocatedSeconds Column = iota
	IdleSeconds
	GPUSeconds
	EnergyJoules
	ApportionedJoules
	HeldJoules
	SampledSeconds
	Utilization
	MemoryPeak
	Xids

	BilledSeconds
	ThrottledSeconds
	StalledSeconds
	TemperaturePeak
	PowerPeak
	MemoryTotal
	CapacitySeconds
	UnfitSeconds
	BusySeconds
	OccupiedSeconds
	UnmeteredSeconds
	DroppedRecords
	OversizedSeconds

	NumColumns
)

// A Combination is how the values of a column add up.
type Combination int

// The combinations.
const (
	// Sum is an amount that is divided by time where a record is cut.
	Sum Combination = iota
	// Count is a sum that cannot be divided. It stays with the last part.
	Count
	Peak
	// Mean is weighted by another column. Amounts holds it times that weight, as a Sum.
	Mean
)

// A ColumnSpec describes a column.
type ColumnSpec struct {
	Key     string
	Combine Combination
	Weight  Column // of a Mean
	// Decimals is how many are written.
	Decimals int
	// OmitZero leaves a 0 out of a record's line. Any other column is absent only if it is unknown.
	OmitZero bool
	// KnownWith is for such a column that is unknown whenever that other one is.
	KnownWith *Column
	// RecordOnly keeps it out of the rows of usage.
	RecordOnly bool
	// Derive is for a column that is not stored. usage computes it from the others, record by record.
	Derive func(*Amounts) (value float64, known bool)

	// Title and Text make a column of usage's table, at a Position that counts from 1. Without one,
	// it is shown only when the rows are sorted by it.
	Title    string
	Position int
	Text     func(*Amounts) string
	// Optional leaves it out of a table in which it is 0 throughout.
	Optional bool
	// OfCard leaves it out of a table of workloads, since only the GPU's own record has it.
	OfCard bool

	Help string
}

// Columns is the table of columns.
var Columns = [NumColumns]ColumnSpec{
	AllocatedSeconds: {
		Key: "allocated_gpu_seconds", Decimals: 3, OmitZero: true,
		Help: "The time that a [pod or job held](allocations.md) a GPU, times the part of it that it held",
	},
	IdleSeconds: {
		Key: "idle_gpu_seconds", Decimals: 3, OmitZero: true,
		Title: "IDLE HOURS", Position: 2, Text: idleText,
		Help: "The part of that in which it is known not to have worked",
	},
	GPUSeconds: {
		Key: "gpu_seconds", Decimals: 3, OmitZero: true,
		Help: "The time that it had a process on a GPU, undivided. A MIG instance counts by its compute slices",
	},
	EnergyJoules: {
		Key: "energy_joules", Decimals: 3,
		Title: "KWH", Position: 7, Text: energyText,
		Help: "The [energy](energy.md) of its processes",
	},
	ApportionedJoules: {
		Key: "apportioned_joules", Decimals: 3, OmitZero: true, KnownWith: new(EnergyJoules),
		Help: "The part of that which was divided among several, and not measured",
	},
	HeldJoules: {
		Key: "held_joules", Decimals: 3, OmitZero: true, KnownWith: new(EnergyJoules),
		Help: "The other energy of a whole GPU that it alone held: idle draw, and processes too short to be seen",
	},
	SampledSeconds: {
		Key: "sampled_gpu_seconds", Decimals: 3, OmitZero: true, RecordOnly: true,
		Help: "The part of `gpu_seconds` with a known utilization: the weight of `utilization_mean_ratio` in a mean",
	},
	Utilization: {
		Key: "utilization_mean_ratio", Combine: Mean, Weight: SampledSeconds, Decimals: 4,
		Title: "UTIL", Position: 8, Text: utilizationText,
		Help: "Its mean utilization while it had a process there. A [row of devices or times](usage.md#reading-the-table) has that of the cards",
	},
	MemoryPeak: {
		Key: "memory_peak_bytes", Combine: Peak,
		Title: "PEAK MEMORY", Position: 9, Text: memoryText,
		Help: "The most memory that a cycle saw it hold on one GPU",
	},
	Xids: {
		Key: "xids", Combine: Count, OmitZero: true,
		Title: "XIDS", Position: 10, Text: countText(Xids),
		Help: "The Xids that named one of its processes, or came while it had the device to itself",
	},

	BilledSeconds: {
		Key: "billed_gpu_seconds", Decimals: 3,
		Title: "GPU HOURS", Position: 1, Text: hoursText(BilledSeconds),
		Help: "The allocated time of a holder, and for any other workload its part of the time that nobody held. A GPU's records add up to at most an hour an hour",
	},
	ThrottledSeconds: {
		Key: "throttled_gpu_seconds", Decimals: 3,
		Title: "THROTTLED", Position: 3, Text: hoursText(ThrottledSeconds), Optional: true,
		Help: "The part of its allocated time, or else of `gpu_seconds`, under a thermal, brake or hardware slowdown. The power cap does not count",
	},
	StalledSeconds: {
		Key: "stalled_gpu_seconds", Decimals: 3,
		Title: "STALLED", Position: 4, Text: hoursText(StalledSeconds), Optional: true,
		Help: "The part of the same time in which it seemed [stalled](stalls.md)",
	},
	TemperaturePeak: {
		Key: "temperature_peak_celsius", Combine: Peak,
		Help: "The card's highest temperature while the workload was on it",
	},
	PowerPeak: {
		Key: "power_peak_watts", Combine: Peak,
		Help: "The card's highest power draw in that time",
	},
	MemoryTotal: {
		Key: "memory_total_bytes", Combine: Peak,
		Help: "The memory of the GPU or MIG instance; in a row, of the largest",
	},
	CapacitySeconds: {
		Key: "capacity_gpu_seconds", Decimals: 3,
		Title: "CAPACITY", Position: 5, Text: hoursText(CapacitySeconds), Optional: true, OfCard: true,
		Help: "Only in the kind `none`: the time for which the GPU was observed. A pause of over 15 minutes between two cycles does not count",
	},
	UnfitSeconds: {
		Key: "unfit_gpu_seconds", Decimals: 3,
		Title: "UNFIT", Position: 6, Text: hoursText(UnfitSeconds), Optional: true, OfCard: true,
		Help: "Only in the kind `none`: the part of that in which its health was critical",
	},
	BusySeconds: {
		Key: "busy_gpu_seconds", Decimals: 3,
		Help: "Only in the kind `none`: the observed time, times the card's own utilization",
	},
	OccupiedSeconds: {
		Key: "occupied_gpu_seconds", Decimals: 3,
		Help: "Only in the kind `none`: the observed time in which the card had a process, and its utilization was known",
	},
	UnmeteredSeconds: {
		Key: "unmetered_gpu_seconds", Decimals: 3, OmitZero: true,
		Help: "The part of its time whose energy is missing, because the card's counter could not be read for minutes, or [its share](energy.md#what-it-cannot-see) of a card is unknown",
	},
	DroppedRecords: {
		Key: "dropped_records", Combine: Count, OmitZero: true, RecordOnly: true,
		Help: "Only in the kind `none`: how many records were lost, because too many waited to be written",
	},
	OversizedSeconds: {
		Key: "oversized_gpu_seconds", Decimals: 3, Derive: oversizedSeconds,
		Title: "OVERSIZED", Text: hoursText(OversizedSeconds),
		Help: "Its allocated time in the hours in which it left a device without a process, or used under 25 % of a whole device's time and under an eighth of its memory",
	},
}
