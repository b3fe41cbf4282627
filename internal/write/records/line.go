package records

import (
	"strconv"
	"time"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"gpu-textfile-collector/internal/fold/usage"
)

const (
	// Version is that of the line's format. New keys do not change it.
	Version = 1
	// maxName is the most bytes of a name that are written, which keeps a line within MaxLine.
	maxName = 1024
)

// AppendLine appends a record as a line of JSON. Empty names and sums of 0 are left out.
func AppendLine(b []byte, r *usage.Record) []byte {
	key := func(name string) { b = append(append(append(b, `,"`...), name...), `":`...) }
	name := func(k, value string) {
		if value != "" {
			key(k)
			b = AppendString(b, value[:min(len(value), maxName)])
		}
	}
	date := func(k string, ms int64) {
		key(k)
		// RFC3339 has a fast path, which a layout with milliseconds has not.
		at := time.UnixMilli(ms).UTC()
		b, ms = at.AppendFormat(append(b, '"'), time.RFC3339), int64(at.Nanosecond()/1e6)
		b = append(b[:len(b)-1], '.', '0'+byte(ms/100), '0'+byte(ms/10%10), '0'+byte(ms%10), 'Z', '"')
	}
	// number writes a count of units, of which there are so many to 1, without rounding.
	number := func(k string, units, toOne uint64, evenZero bool) {
		if units == 0 && !evenZero {
			return
		}
		key(k)
		b = strconv.AppendUint(b, units/toOne, 10)
		if units %= toOne; units > 0 {
			b = append(b, '.')
		}
		for ; units > 0; units %= toOne {
			toOne /= 10
			b = append(b, '0'+byte(units/toOne))
		}
	}
	seconds := func(k string, d time.Duration) {
		number(k, uint64(max(d, 0).Round(time.Millisecond).Milliseconds()), 1000, false)
	}

	b = strconv.AppendInt(append(b, `{"version":`...), Version, 10)
	name("id", r.Stream+"-"+strconv.FormatUint(r.Number, 10))
	if r.Open {
		b = append(b, `,"open":true`...)
	}
	date("start", r.Start)
	date("end", r.End)
	name("host", r.Device.Host)
	name("gpu", r.Device.GPU)
	name("gpu_instance", r.Device.Instance)
	name("minor", r.Device.Minor)
	name("model", r.Device.Model)
	name("workload_kind", r.Kind)
	name("workload", r.Workload)
	name("namespace", r.Namespace)
	name("user", r.User)
	name("account", r.Account)
	seconds("allocated_gpu_seconds", r.Allocated)
	seconds("idle_gpu_seconds", r.Idle)
	seconds("gpu_seconds", r.Time)
	number("energy_joules", r.Energy, 1000, r.Metered)
	number("apportioned_joules", r.Apportioned, 1000, false)
	number("held_joules", r.Held, 1000, false)
	if r.Sampled >= time.Millisecond {
		seconds("sampled_gpu_seconds", r.Sampled)
		number("utilization_mean_ratio", uint64(min(float64(r.Busy)/float64(r.Sampled), 1)*1e4+0.5), 1e4, true)
	}
	number("memory_peak_bytes", r.Memory, 1, false)
	number("xids", r.Xids, 1, false)
	return append(b, "}\n"...)
}

// AppendString appends a JSON string. Unlike encoding/json, it escapes every character that a
// terminal might act on, such as the controls above 127 and the marks that turn the direction.
func AppendString(b []byte, s string) []byte {
	const hex = "0123456789abcdef"
	b = append(b, '"')
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			b = append(b, '\\', byte(c))
		case c >= ' ' && c <= '~':
			b = append(b, byte(c))
		case unicode.IsPrint(c):
			b = utf8.AppendRune(b, c)
		default:
			for _, unit := range utf16.AppendRune(nil, c) {
				b = append(b, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
			}
		}
	}
	return append(b, '"')
}
