// Package history stores the GPUs' health history in the data directory, so that it survives a
// reboot: what the verdict remembers, and the events.
package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
)

const (
	// version is that of both files. It changes only with a migration from every earlier one.
	version     = 1
	memoryName  = "health.json"
	memoryLimit = 4 * host.MiB
)

// ErrDamaged marks a memory that no later attempt can read.
var ErrDamaged = errors.New("it is damaged")

type memoryFile struct {
	Version int `json:"version"`
	health.Memory
}

// Recall returns the memory, which is empty if there is none or if there is an error.
func Recall(dir string) (health.Memory, error) {
	path := filepath.Join(dir, memoryName)
	data, err := host.ReadFile(path, memoryLimit)
	if host.Absent(err) {
		return health.Memory{}, nil
	} else if err != nil {
		return health.Memory{}, err
	}
	var file memoryFile
	switch err := host.DecodeJSON(data, &file); {
	case file.Version > version:
		return health.Memory{}, fmt.Errorf("read %s: a later release wrote it, in format %d", path, file.Version)
	case err != nil || file.Version != version:
		return health.Memory{}, fmt.Errorf("read %s: %w", path, ErrDamaged)
	default:
		return file.Memory, nil
	}
}

// Store replaces the memory. It names no user, so anyone may read it, and check needs no root for it.
func Store(dir string, m health.Memory) error {
	data, err := json.Marshal(memoryFile{version, m})
	if err != nil {
		return err
	}
	return replace(dir, memoryName, 0o644, append(data, '\n'))
}

func replace(dir, name string, mode fs.FileMode, data []byte) error {
	if err := makeDir(dir); err != nil {
		return err
	}
	atomicfile.Sweep(dir, name)
	return atomicfile.Replace(dir, mode, atomicfile.File{Name: name, Data: data})
}

// makeDir creates the directory with mode 0755 whatever the umask is. An existing one keeps its mode.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return os.Chmod(dir, 0o755)
}

// Writable returns why the directory could not be created or written to. It changes nothing.
func Writable(dir string) error {
	var fsStat unix.Statfs_t
	err := unix.Access(dir+"/.", unix.W_OK)
	switch parent := filepath.Dir(dir); {
	case errors.Is(err, fs.ErrNotExist) && parent != dir:
		return Writable(parent)
	case err == nil && unix.Statfs(dir, &fsStat) == nil && fsStat.Blocks > 0 && fsStat.Bfree == 0:
		return unix.ENOSPC
	default:
		return err
	}
}
