package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/read/host"
)

const (
	eventsName = "events.jsonl"
	// eventsMode keeps them to root, because they name users and their programs.
	eventsMode = 0o600
	// A file that would pass trimAt is cut to the newest events of each priority: the grave ones
	// within keptBytes, and each other kind within half of that.
	trimAt    = 512 << 10
	keptBytes = 192 << 10
	// eventsLimit is far more than this program writes.
	eventsLimit = 16 * host.MiB
)

func readEvents(dir string) ([]byte, error) {
	data, err := host.ReadFile(filepath.Join(dir, eventsName), eventsLimit)
	if host.Absent(err) {
		return nil, nil
	}
	return data, err
}

// Append adds the events that the file lacks, and returns once they are on the disk. So it can be
// tried again after any failure.
func Append(dir string, events []health.Event) error {
	old, err := readEvents(dir)
	if err != nil {
		return err
	}
	var added []byte
	if len(old) > 0 && old[len(old)-1] != '\n' {
		added = []byte("\n") // a torn line must not take the next one with it
	}
	for _, e := range events {
		text, err := json.Marshal(Line{version, e})
		if err != nil {
			return err
		}
		if !holds(old, e.ID) {
			added = append(append(added, text...), '\n')
		}
	}
	if len(old)+len(added) > trimAt {
		return replace(dir, eventsName, eventsMode, trim(append(old, added...)))
	}
	if err := makeDir(dir); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(dir, eventsName), os.O_WRONLY|os.O_APPEND|os.O_CREATE|unix.O_NOFOLLOW, eventsMode)
	if err != nil {
		return err
	}
	if _, err = f.Write(added); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

// holds parses only the lines that mention the id.
func holds(data []byte, id string) bool {
	quoted, _ := json.Marshal(id) // a string always has an encoding
	for text := range bytes.Lines(data) {
		if bytes.Contains(text, quoted) {
			if line, ok := ParseLine(text); ok && line.ID == id {
				return true
			}
		}
	}
	return false
}

// trim keeps a line of a later release as if it were grave, and drops damaged ones.
func trim(data []byte) []byte {
	var kept [][]byte
	size := map[health.Priority]int{}
	for _, text := range slices.Backward(slices.Collect(bytes.Lines(data))) {
		line, ok := ParseLine(text)
		later := line.Version > version
		if !ok && !later {
			continue
		}
		priority := line.Priority()
		if later {
			priority = health.Grave
		}
		limit := keptBytes
		if priority != health.Grave {
			limit /= 2
		}
		size[priority] += len(text)
		if size[priority] <= limit {
			kept = append(kept, text)
		}
	}
	slices.Reverse(kept)
	return bytes.Join(kept, nil)
}
