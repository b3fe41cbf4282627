package textfile

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/read/host"
)

// debianDir is the built-in default of Debian's node_exporter.
const debianDir = "/var/lib/prometheus/node-exporter"

// searchEvery is the time between two searches of all processes, while no node_exporter names the directory.
const searchEvery = time.Minute

// UsualDirs returns the textfile directories that packages and guides use.
func UsualDirs() []string {
	return []string{debianDir, "/var/lib/node_exporter/textfile_collector", "/var/lib/node_exporter"}
}

// A Directory is a detected textfile directory. It is saved between cycles.
type Directory struct {
	Path string `json:"path,omitempty"`
	// PID and Start identify the node_exporter that reads it. While that runs, no search is needed.
	PID   int    `json:"pid,omitempty"`
	Start uint64 `json:"start,omitempty"`
	// SearchedAt is the time of the last search, if that found no node_exporter.
	SearchedAt time.Duration `json:"searched_at,omitempty"`
}

// Detect returns the directory that node_exporter's flags name. If there is none, it returns the
// previous directory, or else the only one of the usual directories that exists.
func Detect(root host.Root, usual []string, previous Directory, now time.Duration) (Directory, error) {
	if previous.isCurrent(root, now) {
		return previous, nil
	}
	named := namedByExporters(root)
	if i := slices.IndexFunc(named, func(d Directory) bool { return d.Path == previous.Path }); i >= 0 {
		return named[i], nil
	}
	if len(named) > 0 {
		return theOnly(named, "node_exporter reads several directories")
	}
	if previous.Path != "" {
		return Directory{Path: previous.Path, SearchedAt: now}, nil
	}

	var existing []Directory
	for _, path := range usual {
		// A directory that contains an earlier candidate probably exists only as its parent.
		isParent := slices.ContainsFunc(existing, func(d Directory) bool { return strings.HasPrefix(d.Path, path+"/") })
		if info, err := os.Stat(path); err == nil && info.IsDir() && !isParent {
			existing = append(existing, Directory{Path: path, SearchedAt: now})
		}
	}
	if len(existing) == 0 {
		return Directory{}, errors.New("no textfile directory found: start node_exporter with --collector.textfile.directory, or name its directory with --output.directory; --output.none does without metrics")
	}
	return theOnly(existing, "several textfile directories exist")
}

func (d Directory) isCurrent(root host.Root, now time.Duration) bool {
	if d.PID != 0 {
		return root.Running(d.PID, d.Start)
	}
	return d.Path != "" && (now-d.SearchedAt).Abs() < searchEvery
}

// namedByExporters returns each directory that a trusted node_exporter reads, once.
func namedByExporters(root host.Root) (named []Directory) {
	for _, e := range Exporters(root) {
		for _, path := range e.Directories {
			if e.Trusted && !slices.ContainsFunc(named, func(d Directory) bool { return d.Path == path }) {
				named = append(named, Directory{Path: path, PID: e.PID, Start: e.Start})
			}
		}
	}
	return named
}

// theOnly returns the only candidate. If there are several, it returns an error that starts with the problem.
func theOnly(candidates []Directory, problem string) (Directory, error) {
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	var paths []string
	for _, d := range candidates {
		paths = append(paths, d.Path)
	}
	return Directory{}, fmt.Errorf("%s (%s): choose one with --output.directory", problem, strings.Join(paths, ", "))
}
