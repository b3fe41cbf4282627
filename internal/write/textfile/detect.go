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

const debianFolder = "/var/lib/prometheus/node-exporter"

// searchEvery paces the passes over all processes while no node_exporter names the folder.
const searchEvery = time.Minute

// KnownFolders returns where packages and guides put the textfile folder.
func KnownFolders() []string {
	return []string{debianFolder, "/var/lib/node_exporter/textfile_collector", "/var/lib/node_exporter"}
}

// A Folder is a detected textfile folder. It is saved between cycles.
type Folder struct {
	Path string `json:"path,omitempty"`
	// PID and Start name the node_exporter that reads it. While that runs, nothing can have changed.
	PID        int           `json:"pid,omitempty"`
	Start      uint64        `json:"start,omitempty"`
	SearchedAt time.Duration `json:"searched_at,omitempty"`
}

// Detect returns the folder that node_exporter's flags name, else the one from before, else
// the only one of the known places that exists.
func Detect(root host.Root, known []string, before Folder, now time.Duration) (Folder, error) {
	if before.PID != 0 {
		if root.Running(before.PID, before.Start) {
			return before, nil
		}
	} else if before.Path != "" && (now-before.SearchedAt).Abs() < searchEvery {
		return before, nil
	}

	var named []Folder
	for _, e := range Exporters(root) {
		for _, path := range e.Folders {
			if e.Trusted && !slices.ContainsFunc(named, func(f Folder) bool { return f.Path == path }) {
				named = append(named, Folder{Path: path, PID: e.PID, Start: e.Start})
			}
		}
	}
	if i := slices.IndexFunc(named, func(f Folder) bool { return f.Path == before.Path }); i >= 0 {
		return named[i], nil
	}
	if len(named) > 0 {
		return single(named, "node_exporter reads several folders")
	}
	if before.Path != "" {
		return Folder{Path: before.Path, SearchedAt: now}, nil
	}

	var existing []Folder
	for _, path := range known {
		// A known place that holds another exists for that reason alone.
		holdsAnother := slices.ContainsFunc(existing, func(f Folder) bool { return strings.HasPrefix(f.Path, path+"/") })
		if info, err := os.Stat(path); err == nil && info.IsDir() && !holdsAnother {
			existing = append(existing, Folder{Path: path, SearchedAt: now})
		}
	}
	if len(existing) == 0 {
		return Folder{}, errors.New("no textfile folder found: start node_exporter with --collector.textfile.directory, or name its folder with --output.directory")
	}
	return single(existing, "several textfile folders exist")
}

func single(folders []Folder, problem string) (Folder, error) {
	if len(folders) == 1 {
		return folders[0], nil
	}
	var paths []string
	for _, f := range folders {
		paths = append(paths, f.Path)
	}
	return Folder{}, fmt.Errorf("%s (%s): choose one with --output.directory", problem, strings.Join(paths, ", "))
}
