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
		b = append(time.UnixMilli(ms).UTC().AppendFormat(append(b, '"'), "2006-01-02T15:04:05.000Z"), '"')
	}
	number := func(k string, value float64, evenZero bool) {
		if value != 0 || evenZero {
			key(k)
			b = strconv.AppendFloat(b, value, 'f', -1, 64)
		}
	}
	seconds := func(k string, d time.Duration) {
		number(k, float64(d.Round(time.Millisecond).Milliseconds())/1000, false)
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
	number("energy_joules", float64(r.Energy)/1000, r.Metered)
	number("apportioned_joules", float64(r.Apportioned)/1000, false)
	number("held_joules", float64(r.Held)/1000, false)
	if r.Sampled >= time.Millisecond {
		seconds("sampled_gpu_seconds", r.Sampled)
		number("utilization_mean_ratio", float64(int(min(float64(r.Busy)/float64(r.Sampled), 1)*1e4+0.5))/1e4, true)
	}
	number("memory_peak_bytes", float64(r.Memory), false)
	number("xids", float64(r.Xids), false)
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
		case c >= ' ' && c <= '~' || unicode.IsPrint(c):
			b = utf8.AppendRune(b, c)
		default:
			for _, unit := range utf16.AppendRune(nil, c) {
				b = append(b, '\\', 'u', hex[unit>>12], hex[unit>>8&15], hex[unit>>4&15], hex[unit&15])
			}
		}
	}
	return append(b, '"')
}
