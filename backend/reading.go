package backend

// A Status says whether a reading has a value, and why not.
type Status uint8

// The statuses.
const (
	NotRead Status = iota
	OK
	Unsupported
	NoPermission
	Failed
	// Pending is a value that needs a warm-up: there is none yet, and nothing is wrong.
	Pending
)

// Broken reports whether a read that should have worked did not.
func (s Status) Broken() bool { return s == NoPermission || s == Failed }

// A Reading is a value, or the reason why there is none.
type Reading struct {
	Status Status
	Value  float64
}

// Value returns a good reading.
func Value(v float64) Reading { return Reading{Status: OK, Value: v} }

// OK reports whether the reading has a value.
func (r Reading) OK() bool { return r.Status == OK }

// Times converts the reading to another unit.
func (r Reading) Times(factor float64) Reading {
	r.Value *= factor
	return r
}

// Within fails a value outside [low, high]: drivers return sentinels and garbage as success.
func (r Reading) Within(low, high float64) Reading {
	switch {
	case !r.OK():
		return Reading{Status: r.Status}
	case r.Value >= low && r.Value <= high:
		return r
	default:
		return Reading{Status: Failed}
	}
}

// Readings holds one Reading for each Field.
type Readings [NumFields]Reading

// Set stores a reading, as Failed if its value is impossible.
func (rs *Readings) Set(f Field, r Reading) {
	if r == Value(0) && zeroMeansUnsupported(f) {
		r.Status = Unsupported
	}
	rs[f] = r.Within(specs[f].low, specs[f].high)
}

// zeroMeansUnsupported is true of the fields for which a vGPU, or a card without the feature, gives 0.
func zeroMeansUnsupported(f Field) bool {
	switch f {
	case Temperature, MemoryTemperature, GraphicsClock, SMClock, MemoryClock, VideoClock, GraphicsClockMax, SMClockMax, MemoryClockMax,
		FabricHealth, FabricSummary:
		return true
	default:
		return false
	}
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

// Health returns only the good readings that say whether a GPU is fit for work.
func (rs *Readings) Health() (health Readings) {
	for f := range NumFields {
		if rs[f].OK() && (specs[f].need == NeedECC || f == RecoveryAction || f == FabricState) {
			health[f] = rs[f]
		}
	}
	return health
}
