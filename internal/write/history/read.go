package history

import (
	"bytes"
	"encoding/json"
	"path/filepath"

	"gpu-textfile-collector/internal/fold/health"
)

// A Line is an event as it is stored.
type Line struct {
	Version int `json:"version"`
	health.Event
}

// NewLine returns an event as this release stores it.
func NewLine(e health.Event) Line { return Line{version, e} }

// EventsPath returns the file of the events in a data directory.
func EventsPath(dataDir string) string { return filepath.Join(dataDir, eventsName) }

// Later reports whether a later release wrote the line, in a format that this one cannot read.
func (l *Line) Later() bool { return l.Version > version }

// ParseLine reads one line of that file.
func ParseLine(text []byte) (line Line, ok bool) { return parseLine(text) }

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
