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

// CheckItems refuses JSON whose arrays have more items in total than the limit. A size limit is not
// enough: the three bytes "{}," can decode to a struct of a thousand bytes.
func CheckItems(data []byte, limit int) error {
	if bytes.Count(data, []byte(",")) < limit {
		return nil // the usual case, which needs no scan
	}
	var open []byte // the brackets that are not closed yet
	items := 0
	inString := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++ // skip the escaped character
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			open = append(open, c)
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			items++
		}
	}
	if items >= limit {
		return fmt.Errorf("more than the limit of %d items", limit)
	}
	return nil
}
