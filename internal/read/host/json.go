package host

import (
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
