// Package textfile finds node_exporter's textfile folder and writes the metrics into it.
package textfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
)

// FileName returns the file of a collector or, for "", the main file.
func FileName(collectorName string) string {
	if collectorName == "" {
		return "gpu_textfile.prom"
	}
	return "gpu_textfile_" + collectorName + ".prom"
}

// Write replaces the files in the folder, and then removes any other of ours. The last is the main one.
func Write(dir string, files []atomicfile.File, stateDir string) error {
	main := &files[len(files)-1]
	main.Data = append(main.Data, signature(stateDir)...)
	err := atomicfile.ReplaceUnsynced(dir, 0o644, files...)
	if errors.Is(err, syscall.ENOSPC) {
		_ = sweep(dir, func(string) bool { return true }) // our leftovers may be what fills it
	}
	if err == nil {
		err = sweep(dir, func(name string) bool {
			return slices.ContainsFunc(files, func(f atomicfile.File) bool { return f.Name == name })
		})
	}
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w; %s", dir, host.Cause(err), advice(err))
	}
	return nil
}

// Remove deletes all our files from a folder, if it exists.
func Remove(dir string) error {
	if err := sweep(dir, func(string) bool { return false }); !host.Absent(err) {
		return err
	}
	return nil
}

// sweep removes our temporary files, and those of our metric files that are not to be kept.
func sweep(dir string, keep func(name string) bool) error {
	names, err := host.Names(dir)
	for _, name := range names {
		target, temporary := atomicfile.Target(name)
		if (temporary && ours(target)) || (!keep(name) && ours(name)) {
			if e := os.Remove(filepath.Join(dir, name)); e != nil && !host.Absent(e) {
				err = e
			}
		}
	}
	return err
}

func ours(name string) bool {
	return name == FileName("") ||
		(strings.HasPrefix(name, "gpu_textfile_") && slices.ContainsFunc(collector.All(), func(c collector.Collector) bool { return name == FileName(c.Name) }))
}

func advice(err error) string {
	switch {
	case host.Absent(err):
		return "create the folder, or pass another --output.directory"
	case errors.Is(err, os.ErrPermission):
		return "run as root, or pass another --output.directory"
	case errors.Is(err, syscall.EROFS):
		return "pass a writable --output.directory (the units cannot write below /usr or /etc)"
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "free some space there"
	default:
		return "check --output.directory"
	}
}
