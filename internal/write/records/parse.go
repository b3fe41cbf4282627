package records

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"gpu-textfile-collector/internal/model"
)

const (
	// maxSpan is the longest record. The writer makes one of a day after a long pause.
	maxSpan = 24 * time.Hour
	// maxNumber is far above what a GPU can give in a day.
	maxNumber = 1e15
)

var (
	errDamaged = errors.New("not a usage record")
	errLater   = errors.New("a later format")
)

// A parser reads lines. encoding/json would take three times as long.
type parser struct {
	json    fastjson.Parser
	labels  map[string]model.Label
	columns map[string]model.Column
	// previous lends its names to the next record, which mostly has the same.
	previous model.Record
	// bad is set by a value of the wrong type or range.
	bad bool
}

func newParser() *parser {
	p := &parser{labels: map[string]model.Label{}, columns: map[string]model.Column{}}
	for _, label := range model.Labels {
		p.labels[label.Key] = label
	}
	for c := range model.NumColumns {
		p.columns[model.Columns[c].Key] = c
	}
	return p
}

// parse reads one line into r.
func (p *parser) parse(line []byte, r *model.Record) error {
	value, err := p.json.ParseBytes(line)
	if err != nil || value.Type() != fastjson.TypeObject {
		return errDamaged
	}
	switch version := value.GetInt("version"); {
	case version > Version:
		return errLater
	case version != Version:
		return errDamaged
	}

	p.previous = *r
	p.bad = false
	*r = model.Record{}
	var id string
	var start, end time.Time
	value.GetObject().Visit(func(key []byte, v *fastjson.Value) {
		switch {
		case v.Type() == fastjson.TypeNull:
		case string(key) == "id":
			id = p.name(v, "")
		case string(key) == "open":
			r.Open = v.Type() == fastjson.TypeTrue
		case string(key) == "start":
			start = p.date(v)
		case string(key) == "end":
			end = p.date(v)
		default:
			p.field(key, v, r)
		}
	})
	r.Start = start.UnixMilli()
	r.End = end.UnixMilli()
	p.weighMeans(r)

	dash := strings.LastIndexByte(id, '-')
	r.Stream = id[:max(dash, 0)]
	r.Number, err = strconv.ParseUint(id[dash+1:], 10, 63)
	validID := err == nil && r.Stream != ""
	validDates := !start.IsZero() && !end.Before(start) && end.Sub(start) <= maxSpan
	if p.bad || !validID || !validDates {
		return errDamaged
	}
	return nil
}

// field skips a key that it does not know.
func (p *parser) field(key []byte, v *fastjson.Value, r *model.Record) {
	if c, ok := p.columns[string(key)]; ok {
		n, err := v.Float64()
		inRange := n >= 0 && n <= maxNumber // and not NaN
		p.bad = p.bad || err != nil || !inRange
		r.Set(c, n)
	} else if label, ok := p.labels[string(key)]; ok {
		*label.In(r) = p.name(v, *label.In(&p.previous))
	}
}

func (p *parser) weighMeans(r *model.Record) {
	for c := range model.NumColumns {
		if spec := &model.Columns[c]; spec.Combine == model.Mean && r.Known(c) {
			p.bad = p.bad || r.Get(c) > 1 // all of them are ratios
			r.Set(c, r.Get(c)*r.Get(spec.Weight))
		}
	}
}

func (p *parser) name(v *fastjson.Value, previous string) string {
	text, err := v.StringBytes()
	p.bad = p.bad || err != nil
	if string(text) == previous {
		return previous
	}
	return string(text)
}

func (p *parser) date(v *fastjson.Value) (date time.Time) {
	err := date.UnmarshalText(v.GetStringBytes())
	p.bad = p.bad || err != nil
	return date
}
