// Package records writes the usage records to the data directory, and parses their lines.
//
// A finished record is appended to its month's file. All others are in the state, and as interim
// copies in open.jsonl, which is what a reboot leaves of them. Whatever is written twice, after a
// kill, has the same id both times.
package records

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/read/host"
)

const (
	// SyncEvery keeps the syncs less than a minute apart, at any interval up to that.
	SyncEvery = 30 * time.Second

	// NoticeKey is the key of the lasting notice that the directory cannot be written.
	NoticeKey = "usage records"

	// OpenName is the file of the interim copies.
	OpenName = "open.jsonl"

	monthLayout = "2006-01"
	extension   = ".jsonl"
)

// Dir returns the records' directory within the data directory.
func Dir(dataDir string) string { return filepath.Join(dataDir, "usage") }

// Write updates the directory from a state that has been saved. If it returns changed, the state
// should be saved again: otherwise the next call does the same work once more.
func Write(dataDir string, st *usage.State, uptime time.Duration) (changed bool, err error) {
	if st.Opened == 0 {
		return false, nil
	}
	if st.SyncedAt > 0 && uptime >= st.SyncedAt && uptime-st.SyncedAt < SyncEvery {
		// All that changed since the sync, so that this also makes up for a cycle that was killed.
		if err := appendTo(filepath.Join(Dir(dataDir), OpenName), copies(st, st.SyncedAt), false); err == nil {
			return false, nil
		}
	}
	closed := len(st.Closed)
	if err := sync(dataDir, st); err != nil {
		return len(st.Closed) != closed, fmt.Errorf("cannot write the usage records in %s: %w", Dir(dataDir), host.Cause(err))
	}
	st.SyncedAt = max(uptime, 1)
	st.Dropped = 0
	return true, nil
}

// sync appends the finished records to their months, and only then replaces the copies of all others.
func sync(dataDir string, st *usage.State) error {
	dir := Dir(dataDir)
	if err := makeDir(dataDir); err != nil {
		return err
	}
	var left []model.Record
	if st.SyncedAt == 0 {
		var err error
		left, err = leftOpen(dir, st.Stream)
		if err != nil {
			return err
		}
	}

	// While a month's file cannot be written, open.jsonl may still be, and keeps its records.
	var lines []byte
	fileErr := File(dataDir, append(left, st.Finished()...))
	if fileErr == nil {
		left = nil
		st.Closed = nil
	}
	for _, r := range left {
		r.Open = true
		lines = AppendLine(lines, &r)
	}
	replaceErr := replace(dir, OpenName, append(lines, copies(st, 0)...))
	if fileErr != nil {
		return fileErr
	}
	return replaceErr
}

func copies(st *usage.State, since time.Duration) []byte {
	const usualLineSize = 1024
	lines := make([]byte, 0, usualLineSize*len(st.Open))
	for r := range st.Copies(since) {
		lines = AppendLine(lines, &r)
	}
	return lines
}

// File appends finished records to the files of their months, and syncs those.
func File(dataDir string, finished []model.Record) error {
	if len(finished) == 0 {
		return nil
	}
	if err := makeDir(dataDir); err != nil {
		return err
	}
	months := map[string][]byte{}
	for i := range finished {
		name := time.UnixMilli(finished[i].Start).UTC().Format(monthLayout) + extension
		months[name] = AppendLine(months[name], &finished[i])
	}
	for _, name := range slices.Sorted(maps.Keys(months)) {
		if err := appendTo(filepath.Join(Dir(dataDir), name), months[name], true); err != nil {
			return err
		}
	}
	return nil
}
