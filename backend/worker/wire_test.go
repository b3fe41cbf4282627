package worker

import (
	"bytes"
	"fmt"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// fill gives every part of a value another content, so that a new field is tested without a word here.
func fill(v reflect.Value, next *int) {
	switch *next++; v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), next)
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i), next)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), next)
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, next)
		fill(value, next)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString(fmt.Sprint("text ", *next))
	default:
		v.Set(reflect.ValueOf(-*next).Convert(v.Type()))
	}
}

func filled[T any]() *T {
	message := new(T)
	fill(reflect.ValueOf(message).Elem(), new(int))
	return message
}

func TestMessagesArriveWhole(t *testing.T) {
	var stream []byte
	sent := []any{filled[order](), filled[report](), &report{}}
	for _, message := range sent {
		stream = appendMessage(stream, message)
	}
	r := bytes.NewReader(stream)
	for i, got := range []any{&order{}, &report{}, &report{}} {
		if err := readMessage(r, got); err != nil || !cmp.Equal(sent[i], got) {
			t.Errorf("%v\n%s", err, cmp.Diff(sent[i], got))
		}
	}
}

func TestPartOfAMessageIsRefused(t *testing.T) {
	whole := appendMessage(nil, filled[order]())
	for size := range len(whole) - 4 {
		if cut := append([]byte{byte(size), byte(size >> 8), 0, 0}, whole[4:4+size]...); readMessage(bytes.NewReader(cut), &order{}) == nil {
			t.Errorf("took %d bytes of %d", size, len(whole)-4)
		}
	}
}

// A library that goes wrong can write anything to the worker's pipe.
func FuzzReadMessage(f *testing.F) {
	f.Add(appendMessage(nil, &report{Slot: 3}))
	f.Add(appendMessage(nil, filled[report]()))
	f.Add([]byte("NVRM: failed"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second report
		if readMessage(bytes.NewReader(data), &first) != nil {
			return
		}
		again := appendMessage(nil, &first)
		if err := readMessage(bytes.NewReader(again), &second); err != nil || !bytes.Equal(again, appendMessage(nil, &second)) {
			t.Errorf("what was accepted does not survive a second trip: %v", err)
		}
	})
}
