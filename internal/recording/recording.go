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
	// version changes only with a reader for every earlier one.
	version   = 1
	lineLimit = 32 * host.MiB
	// itemLimit is more than a cycle can see.
	itemLimit = 200_000
)

// A Cycle is one line.
type Cycle struct {
	Version int `json:"version"`
	// Last tells a whole recording from one that was cut between two lines.
	Last bool `json:"last,omitempty"`
	// Collectors names those that were on.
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
	number, whole := 0, false
	for lines.Scan() {
		if number++; len(lines.Bytes()) == 0 {
			continue
		}
		if whole {
			return fmt.Errorf("line %d: it follows the last cycle; replay one recording at a time", number)
		}
		c, err := parse(lines.Bytes())
		if err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		}
		each(c)
		whole = c.Last
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d: %w", number+1, host.TooLarge(lineLimit))
	case err != nil:
		return fmt.Errorf("line %d: %w", number+1, host.Cause(err))
	case !whole:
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
	} else if head.Version != version {
		return nil, errors.New("it has no format version, so it is no recording")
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
		return nil, errors.New("it names no back end, so it is no recording")
	}
	return c, nil
}
