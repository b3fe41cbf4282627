// Package recording keeps observations as versioned JSON Lines, so that a host can be replayed
// anywhere. docs/recordings.md describes the format.
package recording

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	// If version is raised, all earlier versions must stay readable.
	version   = 1
	lineLimit = 32 * host.MiB
	// itemLimit bounds the array items in a line. No real cycle has that many.
	itemLimit = 200_000
)

// A Cycle is one line.
type Cycle struct {
	Version int `json:"version"`
	// Last marks the final line, so that a recording that was cut between two lines is detected.
	Last bool `json:"last,omitempty"`
	// Collectors names the collectors that were enabled.
	Collectors []string `json:"collectors"`
	observed.Observation
}

// Write appends a cycle.
func Write(w io.Writer, c Cycle) error {
	c.Version = version
	return json.NewEncoder(w).Encode(&c)
}

// Read calls each for every cycle, in order. An error starts with the line's number.
func Read(r io.Reader, each func(*Cycle)) error {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, lineLimit)
	number := 0
	sawLast := false
	for lines.Scan() {
		number++
		if len(lines.Bytes()) == 0 {
			continue
		}
		if sawLast {
			return fmt.Errorf("line %d: it follows the last cycle; replay one recording at a time", number)
		}
		c, err := parse(lines.Bytes())
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		each(c)
		sawLast = c.Last
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: %w", number+1, host.TooLarge(lineLimit))
	case err != nil:
		return fmt.Errorf("line %d: %w", number+1, host.Cause(err))
	case !sawLast:
		return fmt.Errorf(`line %d: the recording is cut short: no line says "last":true`, number+1)
	}
	return nil
}

func parse(line []byte) (*Cycle, error) {
	var head struct{ Version int }
	if err := host.DecodeJSON(line, &head); err != nil {
		return nil, err
	}
	if head.Version > version {
		return nil, fmt.Errorf("a later release wrote it, in format %d; upgrade to replay it", head.Version)
	}
	if head.Version != version {
		return nil, errors.New("it has no format version, so it is not a recording")
	}
	if err := host.CheckItems(line, itemLimit); err != nil {
		return nil, err
	}
	c := new(Cycle)
	if err := json.Unmarshal(line, c); err != nil {
		return nil, err
	}
	if len(c.Snapshot.Devices) > backend.MaxGPUs {
		return nil, fmt.Errorf("more than the limit of %d GPUs", backend.MaxGPUs)
	}
	if c.Backend == "" {
		return nil, errors.New("it names no back end, so it is not a recording")
	}
	return c, nil
}
