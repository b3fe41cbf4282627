// Package textfile finds node_exporter's textfile directory and writes the metrics into it.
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

// Write replaces the files in the directory, and then removes this program's other files from it.
// The last of the files must be the main one.
func Write(dir string, files []atomicfile.File, stateDir string) error {
	main := &files[len(files)-1]
	main.Data = append(main.Data, signature(stateDir)...)
	err := atomicfile.ReplaceUnsynced(dir, 0o644, files...)
	if errors.Is(err, syscall.ENOSPC) {
		_ = sweep(dir, func(string) bool { return true }) // old temporary files may be what fills the disk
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

// Remove deletes all of this program's files from a directory, if it exists.
func Remove(dir string) error {
	if err := sweep(dir, func(string) bool { return false }); !host.Absent(err) {
		return err
	}
	return nil
}

// sweep removes this program's temporary files, and its metrics files unless keep accepts them.
func sweep(dir string, keep func(name string) bool) error {
	names, err := host.Names(dir)
	for _, name := range names {
		target, temporary := atomicfile.Target(name)
		isLeftover := temporary && isOwnFile(target)
		isObsolete := !keep(name) && isOwnFile(name)
		if !isLeftover && !isObsolete {
			continue
		}
		if removeErr := os.Remove(filepath.Join(dir, name)); removeErr != nil && !host.Absent(removeErr) {
			err = removeErr
		}
	}
	return err
}

func isOwnFile(name string) bool {
	if !strings.HasPrefix(name, "gpu_textfile") {
		return false
	}
	belongsTo := func(c collector.Collector) bool { return name == FileName(c.Name) }
	return name == FileName("") || slices.ContainsFunc(collector.All(), belongsTo)
}

func advice(err error) string {
	switch {
	case host.Absent(err):
		return "create the directory, or pass another --output.directory"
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
