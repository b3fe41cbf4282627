package host

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// ReadJSON decodes a file of at most limit bytes into v.
func ReadJSON(path string, limit int, v any) error {
	data, err := ReadFile(path, limit)
	if err != nil {
		return err
	}
	if err := DecodeJSON(data, v); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

// DecodeJSON is json.Unmarshal with errors that never quote the input, which may hold secrets.
func DecodeJSON(data []byte, v any) error {
	err := json.Unmarshal(data, v)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("JSON is cut short or broken at byte %d", syntax.Offset)
	}
	if err != nil {
		return errors.New("JSON has an unexpected layout")
	}
	return nil
}

// CheckItems refuses JSON whose arrays have more items than the limit. Three bytes can make
// an item that takes a thousand in memory, so a limit on the size is not enough.
func CheckItems(data []byte, limit int) error {
	if bytes.Count(data, []byte(",")) < limit {
		return nil
	}
	var open []byte
	items, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted || len(open) == 0 && c != '[' && c != '{':
		case c == '[' || c == '{':
			open = append(open, c)
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			if items++; items >= limit {
				return fmt.Errorf("more than the limit of %d items", limit)
			}
		}
	}
	return nil
}
