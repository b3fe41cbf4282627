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
	number dcgmNumber
	text   dcgmText
	need   backend.Need
	source observed.Source
}

// A dcgmNumber returns a field's value. The readings are those of the card, or of a MIG instance.
type dcgmNumber func(*fold.View, *backend.Device, *backend.Readings) backend.Reading

type dcgmText func(*fold.View, *backend.Device) string

func (f dcgmField) isProfiling() bool { return strings.HasPrefix(f.name, "DCGM_FI_PROF_") }

func (f dcgmField) isXid() bool { return f.source == observed.FromKernelLog }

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

// A dcgmUnit converts a reading from the driver's unit.
type dcgmUnit struct {
	name    string
	convert func(float64) float64
}

func unchanged(name string) dcgmUnit { return dividedBy(name, 1) }

func dividedBy(name string, divisor float64) dcgmUnit {
	return dcgmUnit{name, func(value float64) float64 { return value / divisor }}
}

// truncated is for the units in which DCGM gives whole numbers.
func truncated(name string, divisor float64) dcgmUnit {
	return dcgmUnit{name, func(value float64) float64 { return math.Floor(value / divisor) }}
}

var (
	noUnit = unchanged("")

	inCelsius     = unchanged("°C")
	inMegahertz   = unchanged("MHz")
	inHertz       = dcgmUnit{"Hz", func(megahertz float64) float64 { return megahertz * 1e6 }}
	inWatts       = dividedBy("watts", 1000)
	inMillijoules = unchanged("millijoules")
	inJoules      = dividedBy("joules", 1000)
	inPercent     = unchanged("percent")
	inRatio       = dividedBy("fractions of 1", 100)
	inBytes       = unchanged("bytes")
	inMebibytes   = truncated("MiB", 1<<20)
	inNanoseconds = unchanged("nanoseconds")
	inSeconds     = dividedBy("seconds", 1e9)

	inBytesPerSecond     = truncated("bytes per second", 1)
	inKilobytesPerSecond = unchanged("KB per second")
	inMegabytesPerSecond = truncated("1000 KiB per second", 1024*1000)
)

// A dcgmRow is one row of the table of fields: a value, with its name and unit up to dcgm-exporter
// 4.8 and from 4.9 on.
type dcgmRow struct {
	// field has the value in the driver's unit, and the help text without a unit.
	field    dcgmField
	old, new dcgmVariant
}

// A dcgmVariant is how one release of dcgm-exporter publishes a value.
type dcgmVariant struct {
	name, kind string
	unit       dcgmUnit
	// isDefault is set if the release's default list has it.
	isDefault bool
}

func newDCGMRow(name, kind string, unit dcgmUnit, field dcgmField) dcgmRow {
	variant := dcgmVariant{name: name, kind: kind, unit: unit}
	return dcgmRow{field: field, old: variant, new: variant}
}

func dcgmGauge(name string, scope dcgmScope, field backend.Field, unit dcgmUnit, help string) dcgmRow {
	number := func(_ *fold.View, _ *backend.Device, readings *backend.Readings) backend.Reading {
		return readings[field]
	}
	return dcgmDerived(name, scope, field.Need(), number, unit, help)
}

func dcgmCounter(name string, field backend.Field, unit dcgmUnit, help string) dcgmRow {
	row := dcgmGauge(name, scopeOnce, field, unit, help)
	return newDCGMRow(name, "counter", unit, row.field)
}

// dcgmDerived returns the row of a gauge that is not simply one of the driver's readings.
func dcgmDerived(name string, scope dcgmScope, need backend.Need, number dcgmNumber, unit dcgmUnit, help string) dcgmRow {
	field := dcgmField{countersRow: countersRow{help: help}, scope: scope, need: need, number: number}
	return newDCGMRow(name, "gauge", unit, field)
}

func dcgmLabel(name string, need backend.Need, text dcgmText, help string) dcgmRow {
	return newDCGMRow(name, "label", noUnit, dcgmField{countersRow: countersRow{help: help}, need: need, text: text})
}

// renamed gives the row its name from 4.9 on.
func (r dcgmRow) renamed(name string) dcgmRow {
	r.new.name = name
	return r
}

// replaced gives the row its name and its unit from 4.9 on.
func (r dcgmRow) replaced(name string, unit dcgmUnit) dcgmRow {
	r.new.name = name
	r.new.unit = unit
	return r
}

// byDefault puts the row into both releases' default lists.
func (r dcgmRow) byDefault() dcgmRow {
	r.old.isDefault = true
	r.new.isDefault = true
	return r
}

// byDefaultFrom49 puts the row into the default list of 4.9 only.
func (r dcgmRow) byDefaultFrom49() dcgmRow {
	r.new.isDefault = true
	return r
}

// as returns the field that publishes the row's value under the variant's name and in its unit.
func (r dcgmRow) as(variant dcgmVariant) dcgmField {
	f := r.field
	f.name = variant.name
	f.kind = variant.kind
	if variant.unit.name != "" {
		f.help += ", in " + variant.unit.name
	}
	f.help += "."
	if unconverted := f.number; unconverted != nil {
		f.number = func(v *fold.View, dev *backend.Device, readings *backend.Readings) backend.Reading {
			reading := unconverted(v, dev, readings)
			reading.Value = variant.unit.convert(reading.Value)
			return reading
		}
	}
	return f
}

// findDCGMField returns the field that has the name in any release.
func findDCGMField(table []dcgmRow, name string) (dcgmField, bool) {
	for _, row := range table {
		for _, variant := range []dcgmVariant{row.old, row.new} {
			if variant.name == name {
				return row.as(variant), true
			}
		}
	}
	return dcgmField{}, false
}
