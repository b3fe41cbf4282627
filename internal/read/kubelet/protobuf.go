package kubelet

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// A decoder picks fields from protobuf messages, and remembers if a message was broken.
type decoder struct{ broken bool }

// each yields the strings or messages that have this field number.
func (d *decoder) each(message []byte, field protowire.Number) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for len(message) > 0 {
			number, kind, length := protowire.ConsumeField(message)
			if length < 0 {
				d.broken = true
				return
			}
			if number == field && kind == protowire.BytesType {
				_, _, tagLength := protowire.ConsumeTag(message)
				value, _ := protowire.ConsumeBytes(message[tagLength:])
				if !yield(value) {
					return
				}
			}
			message = message[length:]
		}
	}
}

// text returns the first string that has this field number, or "".
func (d *decoder) text(message []byte, field protowire.Number) string {
	for value := range d.each(message, field) {
		return string(value)
	}
	return ""
}
