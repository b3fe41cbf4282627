package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/records"
)

// maxDepth is how many levels of directories are searched. It also ends a loop of links.
const maxDepth = 16

// readPath reads what the user named. Only such a path may be a pipe.
func (r *Reader) readPath(path string, stdin io.Reader) error {
	if path == StdinPath {
		return r.readPipe("standard input", func() (io.ReadCloser, error) { return io.NopCloser(stdin), nil })
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0:
		return r.readPipe(path, func() (io.ReadCloser, error) { return os.Open(path) })
	case !info.IsDir():
		return r.readRegularFile(path)
	}

	found, err := r.readDirectory(path, 0)
	if err != nil || found {
		return err
	}
	message := "there is no *.jsonl or *.jsonl.gz in or below " + path
	if unread := r.skipped.unreadFiles; unread.count > 0 {
		message += "; unpack or rename files such as " + unread.first
	}
	return errors.New(message)
}

// readDirectory reads each *.jsonl and *.jsonl.gz in and below it, and reports whether there is any.
func (r *Reader) readDirectory(dir string, depth int) (found bool, err error) {
	if depth > maxDepth {
		return false, fmt.Errorf("%s is more than the limit of %d directories deep; is there a loop of links?", dir, maxDepth)
	}
	// The service moves records from open.jsonl to a month's file, which may be new. So that none
	// is missed, that file is read before the directory is listed.
	err = r.readRegularFile(filepath.Join(dir, records.OpenName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	// Elsewhere, a file that is named after a month may be an export with any contents.
	fromService := err == nil

	names, err := host.Names(dir)
	if err != nil {
		return false, err
	}
	slices.Sort(names)
	found = fromService
	for _, name := range names {
		ignored := name == records.OpenName || name == "lost+found" || strings.HasPrefix(name, ".")
		if ignored || (fromService && r.skipsMonth(name)) {
			continue
		}
		foundHere, err := r.readEntry(filepath.Join(dir, name), depth)
		if err != nil {
			return false, err
		}
		found = found || foundHere
	}
	return found, nil
}

// skipsMonth reports whether a file is that of a month whose records are not wanted.
func (r *Reader) skipsMonth(name string) bool {
	start, ok := records.Month(name)
	from, until := r.Period.Clip(start.UnixMilli(), start.AddDate(0, 1, 0).UnixMilli())
	return ok && (r.Records == nil || from >= until)
}

func (r *Reader) readEntry(path string, depth int) (found bool, err error) {
	name := strings.TrimSuffix(filepath.Base(path), ".gz")
	if name == "events.jsonl" {
		return r.Records == nil, r.readEventsFile(path)
	}
	if strings.HasSuffix(name, ".jsonl") {
		return true, r.readRegularFile(path)
	}

	info, err := os.Stat(path)
	switch {
	case err != nil:
		return false, err
	case info.IsDir():
		found, err = r.readDirectory(path, depth+1)
		if !found && r.Records != nil { // a healthy host has no events
			r.skipped.empty.add(path)
		}
		return found, err
	case strings.Contains(name, ".jsonl") || (info.Mode().IsRegular() && mayHoldRecords(path)):
		r.skipped.unreadFiles.add(path)
	}
	return false, nil
}

// readEventsFile reads a host's history. Only root may, while a group may read the records beside it.
func (r *Reader) readEventsFile(path string) error {
	if r.KeepEvent == nil {
		return nil
	}
	if err := r.readRegularFile(path); err != nil {
		r.eventsErr = err
	}
	return r.fatalEventsErr()
}

// mayHoldRecords is false for a text file that does not start with one, such as notes or a bill.
func mayHoldRecords(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 512))
	isText := strings.HasPrefix(http.DetectContentType(head), "text/")
	return !isText || bytes.Contains(head, []byte(`"id":`))
}

// readRegularFile does not wait for the writer of a FIFO.
func (r *Reader) readRegularFile(path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return r.readLines(f, path)
}
