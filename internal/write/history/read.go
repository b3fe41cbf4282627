package history

import (
	"bytes"
	"encoding/json"

	"gpu-textfile-collector/internal/fold/health"
)

// A Line is an event as it is stored.
type Line struct {
	Version int `json:"version"`
	health.Event
}

func parseLine(text []byte) (line Line, ok bool) {
	err := json.Unmarshal(text, &line)
	return line, err == nil && line.Version == version && line.ID != ""
}

// Events returns the history, oldest first, followed by those of the pending events that it
// lacks. It also counts the lines that it could not read.
func Events(dir string, pending []health.Event) (lines []Line, skipped int, err error) {
	data, err := readEvents(dir)
	seen := map[string]bool{}
	add := func(line Line) {
		if !seen[line.ID] {
			seen[line.ID] = true
			lines = append(lines, line)
		}
	}
	for text := range bytes.Lines(data) {
		if line, ok := parseLine(text); ok {
			add(line)
		} else if len(bytes.TrimSpace(text)) > 0 {
			skipped++
		}
	}
	for _, e := range pending {
		add(Line{version, e})
	}
	return lines, skipped, err
}
