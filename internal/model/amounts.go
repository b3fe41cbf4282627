package model

import (
	"math"
	"strconv"

	"github.com/valyala/fastjson"
)

// Amounts holds a value for each column, in the unit that its key names. A column that was never
// set is unknown. No value ever falls.
type Amounts struct {
	values [NumColumns]float64
	known  [NumColumns]bool
}

// Set makes a column known. The value of a Mean is the mean times its weight.
func (a *Amounts) Set(c Column, value float64) {
	a.values[c] = value
	a.known[c] = true
}

// Get returns what Set took, or 0.
func (a *Amounts) Get(c Column) float64 { return a.values[c] }

// Known reports whether the column was set.
func (a *Amounts) Known(c Column) bool { return a.known[c] }

// Forget makes a column unknown.
func (a *Amounts) Forget(c Column) {
	a.values[c] = 0
	a.known[c] = false
}

// Figure returns a column as it is written: a Mean as the mean, rounded to its decimals.
func (a *Amounts) Figure(c Column) (value float64, known bool) {
	spec := &Columns[c]
	value = a.values[c]
	switch {
	case spec.Combine == Mean:
		weight, _ := a.Figure(spec.Weight)
		if weight == 0 {
			return 0, false
		}
		value /= a.values[spec.Weight]
		known = true
	case spec.KnownWith != nil:
		known = a.known[c] || a.known[*spec.KnownWith]
	default:
		known = a.known[c] || spec.OmitZero
	}
	return c.round(value), known
}

// Add combines other amounts with these. A column is known if either has it.
func (a *Amounts) Add(other *Amounts) {
	for c := range NumColumns {
		switch {
		case !other.known[c]:
		case Columns[c].Combine == Peak:
			a.Set(c, max(a.values[c], other.values[c]))
		default:
			a.Set(c, a.values[c]+other.values[c])
		}
	}
}

// Part returns a part of the sums, from 0 to 1, with the peaks and without the counts.
func (a *Amounts) Part(part float64) Amounts {
	piece := *a
	for c := range NumColumns {
		switch Columns[c].Combine {
		case Sum, Mean:
			piece.values[c] *= part
		case Count:
			piece.values[c] = 0
		}
	}
	return piece
}

// KeepCounts gives the last Part of a whole its counts.
func (a *Amounts) KeepCounts(whole *Amounts) {
	for c := range NumColumns {
		if Columns[c].Combine == Count {
			a.values[c] = whole.values[c]
		}
	}
}

// Cut takes a Part out. It is rounded as it will be written, so the two add up to the whole there too.
func (a *Amounts) Cut(part float64) Amounts {
	piece := a.Part(part)
	for c := range NumColumns {
		if spec := &Columns[c]; spec.Combine == Sum || spec.Combine == Mean {
			piece.values[c] = min(c.round(piece.values[c]), a.values[c])
			a.values[c] -= piece.values[c]
		}
	}
	return piece
}

// Derive sets the columns that are not stored.
func (a *Amounts) Derive() {
	for c := range NumColumns {
		derive := Columns[c].Derive
		if derive == nil {
			continue
		}
		a.Forget(c)
		if value, known := derive(a); known {
			a.Set(c, value)
		}
	}
}

// Round gives the sums the decimals that they are written with.
func (a *Amounts) Round() {
	for c := range NumColumns {
		if a.known[c] && Columns[c].Combine == Sum {
			a.values[c] = c.round(a.values[c])
		}
	}
}

func (c Column) round(value float64) float64 {
	scale := math.Pow10(Columns[c].Decimals)
	return math.Round(value*scale) / scale
}

// KWh is all the energy that a workload pays for.
func (a *Amounts) KWh() float64 { return (a.Get(EnergyJoules) + a.Get(HeldJoules)) / 3.6e6 }

// IdleKnown is false where nothing was allocated, and where the driver never said whether the
// processes worked, as under MIG without profiling.
func (a *Amounts) IdleKnown() bool {
	unsampled := a.Get(GPUSeconds) > 0 && a.Get(SampledSeconds) == 0
	return a.Get(AllocatedSeconds) > 0 && (a.Get(IdleSeconds) > 0 || !unsampled)
}

// MarshalJSON gives the known columns by their keys, unrounded, for the state. Neither it nor
// UnmarshalJSON goes through a map, which took a tenth of a cycle with 1,000 pods.
func (a Amounts) MarshalJSON() ([]byte, error) {
	const usualSize = 512
	object := append(make([]byte, 0, usualSize), '{')
	for c := range NumColumns {
		omitted := a.values[c] == 0 && Columns[c].OmitZero
		if !a.known[c] || omitted {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(object, `"`+Columns[c].Key+`":`...)
		object = strconv.AppendFloat(object, a.values[c], 'f', -1, 64)
	}
	return append(object, '}'), nil
}

// parsers lets a state with thousands of amounts be read with one set of buffers.
var parsers fastjson.ParserPool

// UnmarshalJSON skips the keys of a later release.
func (a *Amounts) UnmarshalJSON(data []byte) error {
	parser := parsers.Get()
	defer parsers.Put(parser)
	parsed, err := parser.ParseBytes(data)
	if err != nil || parsed.Type() == fastjson.TypeNull {
		return err
	}
	object, err := parsed.Object()
	if err != nil {
		return err
	}
	for c := range NumColumns {
		number := object.Get(Columns[c].Key)
		if number == nil {
			continue
		}
		// fastjson's own conversion may be off in the last bit.
		value, err := strconv.ParseFloat(number.String(), 64)
		if err != nil {
			return err
		}
		a.Set(c, value)
	}
	return nil
}
