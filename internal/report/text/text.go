// Package text prints for a terminal: tables and paragraphs that fit the screen, and JSON. It
// escapes whatever is not printable, since users choose the names of their programs and jobs.
package text

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Safe escapes all that is not printable in a name, which could otherwise drive root's terminal.
func Safe(name string) string {
	var safe strings.Builder
	for _, r := range name {
		if strconv.IsPrint(r) {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return safe.String()
}

// WriteJSON writes a value as one line of JSON. Unlike encoding/json, it also escapes the
// unprintable characters above ASCII, such as U+009B and U+202E.
func WriteJSON(out io.Writer, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	line := make([]byte, 0, len(encoded)+1)
	for _, r := range string(encoded) {
		if strconv.IsPrint(r) {
			line = append(line, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			line = fmt.Appendf(line, `\u%04x`, unit)
		}
	}
	_, err = out.Write(append(line, '\n'))
	return err
}
