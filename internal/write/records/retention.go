package records

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gpu-textfile-collector/internal/read/host"
)

const (
	// PruneEvery is how often Prune should be called.
	PruneEvery = time.Hour
	// clockName is an empty file whose time is the date that the retention goes by.
	clockName = ".retention"
)

// Month returns the UTC month that a file is named after, plain or gzipped.
func Month(name string) (start time.Time, ok bool) {
	name, ok = strings.CutSuffix(strings.TrimSuffix(name, ".gz"), extension)
	start, err := time.Parse(monthLayout, name)
	return start, ok && err == nil
}

// Prune deletes the months that ended, and were last written to, longer ago than the retention.
func Prune(dataDir string, date time.Time, retention time.Duration) error {
	if err := prune(Dir(dataDir), date, retention); err != nil {
		return fmt.Errorf("cannot delete old usage records in %s: %w", Dir(dataDir), host.Cause(err))
	}
	return nil
}

func prune(dir string, date time.Time, retention time.Duration) error {
	date, err := trustedDate(dir, date)
	if err != nil {
		return err
	}
	names, err := host.Names(dir)
	limit := date.Add(-retention)
	for _, name := range names {
		start, ok := Month(name)
		if !ok || start.AddDate(0, 1, 0).After(limit) {
			continue
		}
		path := filepath.Join(dir, name)
		if info, statErr := os.Lstat(path); statErr == nil && info.ModTime().Before(limit) {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return err
}

// trustedDate follows the date, but gains at most two hours in an hour. Otherwise a clock that is set
// years ahead, for a single cycle, would delete every record.
func trustedDate(dir string, date time.Time) (time.Time, error) {
	path := filepath.Join(dir, clockName)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = os.WriteFile(path, nil, fileMode)
	case err != nil || date.Before(info.ModTime()):
		return date, err
	case date.Sub(info.ModTime()) > 2*PruneEvery:
		date = info.ModTime().Add(2 * PruneEvery)
	}
	if err != nil {
		return date, err
	}
	return date, os.Chtimes(path, date, date)
}
