package history

import (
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
func ParseLine(text []byte) (line Line, ok bool) {
	err := json.Unmarshal(text, &line)
	return line, err == nil && line.Version == version && line.ID != ""
}
