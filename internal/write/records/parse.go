package records

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"gpu-textfile-collector/internal/fold/usage"
)

const (
	// maxSpan is the longest record. The writer makes one of a day after a long pause.
	maxSpan = 24 * time.Hour
	// These are far above what a GPU can give in a day, and keep the sums from overflowing.
	maxSeconds = 1e9
	maxNumber  = 1e15
)

var (
	errDamaged = errors.New("not a usage record")
	errLater   = errors.New("a later format")
)

// A parser reads lines. encoding/json would take three times as long.
type parser struct {
	json fastjson.Parser
	// bad is set by a value of the wrong type or range.
	bad bool
}

// parse reads one line into r, whose names it reuses where they have not changed.
func (p *parser) parse(line []byte, r *usage.Record) error {
	value, err := p.json.ParseBytes(line)
	if err != nil || value.Type() != fastjson.TypeObject {
		return errDamaged
	}
	if version := value.GetInt("version"); version > Version {
		return errLater
	} else if version != Version {
		return errDamaged
	}

	last := *r
	*r, p.bad = usage.Record{}, false
	var id string
	var start, end time.Time
	var utilization float64
	value.GetObject().Visit(func(key []byte, v *fastjson.Value) {
		if v.Type() == fastjson.TypeNull {
			return
		}
		switch string(key) {
		case "id":
			id = p.name(v, "")
		case "open":
			r.Open = v.Type() == fastjson.TypeTrue
		case "start":
			start = p.date(v)
		case "end":
			end = p.date(v)
		case "host":
			r.Device.Host = p.name(v, last.Device.Host)
		case "gpu":
			r.Device.GPU = p.name(v, last.Device.GPU)
		case "gpu_instance":
			r.Device.Instance = p.name(v, last.Device.Instance)
		case "minor":
			r.Device.Minor = p.name(v, last.Device.Minor)
		case "model":
			r.Device.Model = p.name(v, last.Device.Model)
		case "workload_kind":
			r.Kind = p.name(v, last.Kind)
		case "workload":
			r.Workload = p.name(v, last.Workload)
		case "namespace":
			r.Namespace = p.name(v, last.Namespace)
		case "user":
			r.User = p.name(v, last.User)
		case "account":
			r.Account = p.name(v, last.Account)
		case "allocated_gpu_seconds":
			r.Allocated = p.seconds(v)
		case "idle_gpu_seconds":
			r.Idle = p.seconds(v)
		case "gpu_seconds":
			r.Time = p.seconds(v)
		case "energy_joules":
			r.Energy, r.Metered = p.millijoules(v), true
		case "apportioned_joules":
			r.Apportioned = p.millijoules(v)
		case "held_joules":
			r.Held = p.millijoules(v)
		case "sampled_gpu_seconds":
			r.Sampled = p.seconds(v)
		case "utilization_mean_ratio":
			utilization = p.number(v, 1)
		case "memory_peak_bytes":
			r.Memory = uint64(p.number(v, maxNumber))
		case "xids":
			r.Xids = uint64(p.number(v, maxNumber))
		}
	})
	r.Start, r.End = start.UnixMilli(), end.UnixMilli()
	r.Busy = time.Duration(math.Round(float64(r.Sampled) * utilization))

	dash := strings.LastIndexByte(id, '-')
	r.Stream = id[:max(dash, 0)]
	r.Number, err = strconv.ParseUint(id[dash+1:], 10, 63)
	if p.bad || err != nil || r.Stream == "" || start.IsZero() || end.Before(start) || end.Sub(start) > maxSpan {
		return errDamaged
	}
	return nil
}

func (p *parser) name(v *fastjson.Value, last string) string {
	text, err := v.StringBytes()
	if p.bad = p.bad || err != nil; string(text) == last {
		return last
	}
	return string(text)
}

func (p *parser) date(v *fastjson.Value) (date time.Time) {
	err := date.UnmarshalText(v.GetStringBytes())
	p.bad = p.bad || err != nil
	return date
}

func (p *parser) number(v *fastjson.Value, limit float64) float64 {
	n, err := v.Float64()
	if err == nil && n >= 0 && n <= limit {
		return n
	}
	p.bad = true
	return 0
}

func (p *parser) seconds(v *fastjson.Value) time.Duration {
	return time.Duration(math.Round(p.number(v, maxSeconds)*1000)) * time.Millisecond
}

func (p *parser) millijoules(v *fastjson.Value) uint64 {
	return uint64(math.Round(p.number(v, maxNumber/1000) * 1000))
}
