package records

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/read/host"
)

// maxDepth is how many levels of folders are searched, and what ends a loop of links.
const maxDepth = 16

// A Period is the time that is asked about. A zero bound is none.
type Period struct{ Since, Until time.Time }

// Read reads a file, or the *.jsonl and *.jsonl.gz in a folder and below it. It returns how many
// files it found, with those that it left unread since they are named after a month outside the period.
func (r *Reader) Read(path string, period Period) (found int, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return 0, err
	case info.IsDir():
		return r.readFolder(path, period, 0)
	default:
		return 1, r.readFile(path, true)
	}
}

func (r *Reader) readFolder(dir string, period Period, depth int) (found int, err error) {
	if depth > maxDepth {
		return 0, fmt.Errorf("%s is more than the limit of %d folders deep; is there a loop of links?", dir, maxDepth)
	}
	// A writer moves records from open.jsonl to a month's file, which may be new. So that none
	// slips through, that file is read before the folder is even listed.
	if err := r.readFile(filepath.Join(dir, openName), false); err == nil {
		found++
	} else if !errors.Is(err, fs.ErrNotExist) {
		return 0, err
	}
	names, err := host.Names(dir)
	if err != nil {
		return 0, err
	}
	slices.Sort(names)
	for _, name := range names {
		path, more := filepath.Join(dir, name), 0
		switch {
		case name == openName || name == "lost+found" || strings.HasPrefix(name, "."):
		case strings.HasPrefix(name, "events."): // the fault history, in a whole data folder
		case strings.HasSuffix(strings.TrimSuffix(name, ".gz"), extension):
			if more = 1; period.mayHold(name) {
				err = r.readFile(path, false)
			}
		default:
			var info fs.FileInfo
			if info, err = os.Stat(path); err == nil && info.IsDir() {
				more, err = r.readFolder(path, period, depth+1)
			}
		}
		if found += more; err != nil {
			return found, err
		}
	}
	return found, nil
}

func (p Period) mayHold(name string) bool {
	start, ok := month(name)
	return !ok || start.AddDate(0, 1, 0).After(p.Since) && (p.Until.IsZero() || start.Before(p.Until))
}
