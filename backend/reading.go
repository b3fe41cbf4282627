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
