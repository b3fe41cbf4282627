package worker

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"reflect"
)

// A message is its length, and then the values of a struct in order. Both ends are the same
// build, so no type is described: that is what encoding/gob would spend most of a run's
// exchange on.

// maxMessage is twice what a GPU with the longest process lists takes.
const maxMessage = 32 << 20

var errGarbled = errors.New("garbled message")

// appendMessage appends what a pointer leads to.
func appendMessage(buf []byte, message any) []byte {
	at := len(buf)
	buf = appendValue(append(buf, 0, 0, 0, 0), reflect.ValueOf(message).Elem())
	binary.LittleEndian.PutUint32(buf[at:], uint32(len(buf)-at-4))
	return buf
}

func appendValue(buf []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Bool:
		return appendFlag(buf, v.Bool())
	case reflect.Int, reflect.Int64:
		return binary.AppendUvarint(buf, uint64(v.Int()))
	case reflect.Uint8, reflect.Uint32, reflect.Uint64:
		return binary.AppendUvarint(buf, v.Uint())
	case reflect.Float64: // reversed, a round number is short
		return binary.AppendUvarint(buf, bits.ReverseBytes64(math.Float64bits(v.Float())))
	case reflect.String:
		return append(binary.AppendUvarint(buf, uint64(v.Len())), v.String()...)
	case reflect.Pointer:
		if buf = appendFlag(buf, !v.IsNil()); !v.IsNil() {
			buf = appendValue(buf, v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			buf = appendValue(buf, v.Field(i))
		}
	case reflect.Slice:
		buf = binary.AppendUvarint(buf, uint64(v.Len()))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			buf = appendValue(buf, v.Index(i))
		}
	case reflect.Map:
		buf = binary.AppendUvarint(buf, uint64(v.Len()))
		for entry := v.MapRange(); entry.Next(); {
			buf = appendValue(appendValue(buf, entry.Key()), entry.Value())
		}
	default:
		panic(fmt.Sprintf("a message cannot hold a %v", v.Type()))
	}
	return buf
}

func appendFlag(buf []byte, set bool) []byte {
	if set {
		return append(buf, 1)
	}
	return append(buf, 0)
}

// readMessage fills the empty struct that a pointer leads to.
func readMessage(r io.Reader, message any) error {
	var head [4]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return err
	}
	size := binary.LittleEndian.Uint32(head[:])
	if size > maxMessage {
		return errGarbled
	}
	d := decoder{rest: make([]byte, size)}
	if _, err := io.ReadFull(r, d.rest); err != nil {
		return err
	}
	if d.value(reflect.ValueOf(message).Elem()); d.garbled || len(d.rest) > 0 {
		return errGarbled
	}
	return nil
}

type decoder struct {
	rest    []byte
	garbled bool
}

func (d *decoder) number() uint64 {
	n, size := binary.Uvarint(d.rest)
	d.rest, d.garbled = d.rest[max(size, 0):], d.garbled || size <= 0
	return n
}

// count is number for a length, of parts that take at least a byte each.
func (d *decoder) count() int {
	n := d.number()
	if d.garbled = d.garbled || n > uint64(len(d.rest)); d.garbled {
		return 0
	}
	return int(n)
}

func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(d.number() != 0)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(d.number()))
	case reflect.Uint8, reflect.Uint32, reflect.Uint64:
		v.SetUint(d.number())
	case reflect.Float64:
		v.SetFloat(math.Float64frombits(bits.ReverseBytes64(d.number())))
	case reflect.String:
		n := d.count()
		v.SetString(string(d.rest[:n]))
		d.rest = d.rest[n:]
	case reflect.Pointer:
		if d.number() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(v.Elem())
		}
	case reflect.Struct:
		for i := range v.NumField() {
			d.value(v.Field(i))
		}
	case reflect.Array:
		for i := range v.Len() {
			d.value(v.Index(i))
		}
	case reflect.Slice:
		const atOnce = 1024 // a garbled length must not take all memory
		for i, n := 0, d.count(); i < n && !d.garbled; i++ {
			v.Grow(min(n-i, atOnce))
			v.SetLen(i + 1)
			d.value(v.Index(i))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for n := d.count(); n > 0 && !d.garbled; n-- {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			d.value(key)
			d.value(value)
			v.SetMapIndex(key, value)
		}
	}
}
