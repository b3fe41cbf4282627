package records

import (
	"bytes"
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

// The errors of Parse.
var (
	ErrDamaged      = errors.New("not a usage record")
	ErrLaterVersion = errors.New("a later release wrote it")
)

// A Parser reads lines. encoding/json would take three times as long.
type Parser struct {
	json    fastjson.Parser
	labels  map[string]model.Label
	columns map[string]model.Column
	// previous is the last record. The next one reuses its strings where they are equal.
	previous model.Record
	// invalid is set by a value of the wrong type or range.
	invalid bool
}

// NewParser returns a parser, which serves any number of lines.
func NewParser() *Parser {
	p := &Parser{labels: map[string]model.Label{}, columns: map[string]model.Column{}}
	for _, label := range model.Labels {
		p.labels[label.Key] = label
	}
	for c := range model.NumColumns {
		p.columns[model.Columns[c].Key] = c
	}
	return p
}

// Parse reads one line into r.
func (p *Parser) Parse(line []byte, r *model.Record) error {
	value, err := p.json.ParseBytes(line)
	if err != nil || value.Type() != fastjson.TypeObject {
		return ErrDamaged
	}
	version := value.GetInt("version")
	switch {
	case version > Version:
		return ErrLaterVersion
	case version != Version:
		return ErrDamaged
	}

	p.previous = *r
	p.invalid = false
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
	if p.invalid || !validID || !validDates {
		return ErrDamaged
	}
	return nil
}

// field skips a key that it does not know.
func (p *Parser) field(key []byte, v *fastjson.Value, r *model.Record) {
	if c, ok := p.columns[string(key)]; ok {
		n, err := v.Float64()
		inRange := n >= 0 && n <= maxNumber // and not NaN
		p.invalid = p.invalid || err != nil || !inRange
		r.Set(c, n)
	} else if label, ok := p.labels[string(key)]; ok {
		*label.In(r) = p.name(v, *label.In(&p.previous))
	}
}

func (p *Parser) weighMeans(r *model.Record) {
	for c := range model.NumColumns {
		if spec := &model.Columns[c]; spec.Combine == model.Mean && r.Known(c) {
			p.invalid = p.invalid || r.Get(c) > 1 // all of them are ratios
			r.Set(c, r.Get(c)*r.Get(spec.Weight))
		}
	}
}

func (p *Parser) name(v *fastjson.Value, previous string) string {
	text, err := v.StringBytes()
	p.invalid = p.invalid || err != nil
	if string(text) == previous {
		return previous
	}
	return string(text)
}

func (p *Parser) date(v *fastjson.Value) (date time.Time) {
	err := date.UnmarshalText(v.GetStringBytes())
	p.invalid = p.invalid || err != nil
	return date
}

// TrimLine removes white space, the zeros that a power cut can leave, and an editor's byte order mark.
func TrimLine(line []byte) []byte { return bytes.TrimSpace(bytes.TrimLeft(line, "\x00\uFEFF")) }
