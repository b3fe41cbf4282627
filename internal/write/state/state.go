// Package state keeps what must outlive a cycle in one versioned JSON file.
package state

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/cycle/owner"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/read"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/textfile"
)

const (
	program = "gpu-textfile-collector"
	// version changes only with a migration from every earlier one.
	version   = 2
	fileName  = "state.json"
	sizeLimit = 256 * host.MiB
	// itemLimit is above the sum of the bounds of all the state's lists. A small file gets a lower
	// limit, since every real item takes more than 16 bytes.
	itemLimit = 300_000
)

// State is the contents of the file. It is valid for one boot.
type State struct {
	Version int    `json:"version"`
	BootID  string `json:"boot_id"`

	fold.State
	read.Memory
	DetectedDir textfile.Directory `json:"folder"`
	Owner       owner.Owner        `json:"publisher,omitzero"`
	// Logged holds the lasting notices whose start is in the log, by key.
	Logged map[string]string `json:"logged,omitempty"`
}

// DefaultDir returns the state directory of the current user.
func DefaultDir() string {
	if os.Geteuid() != 0 {
		if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
			return filepath.Join(dir, program)
		}
		if dir, err := os.UserCacheDir(); err == nil {
			return filepath.Join(dir, program)
		}
	}
	return ServiceDir
}

// The directories of root, and so of the packaged units.
const (
	ServiceDir     = "/run/" + program
	ServiceDataDir = "/var/lib/" + program
)

// DataDir returns the directory for what outlives a reboot, if no flag names it.
func DataDir(stateDir string) string {
	if filepath.Clean(stateDir) == ServiceDir {
		return ServiceDataDir
	}
	return filepath.Join(stateDir, "data")
}

// New returns an empty state.
func New(bootID string) State { return State{Version: version, BootID: bootID} }

// Peek returns the saved state without locking or changing anything. The state is empty if
// there is none from this boot, or if there is an error.
func Peek(dir, bootID string) (State, error) {
	path := filepath.Join(dir, fileName)
	var s State
	err := readFile(path, &s)
	switch {
	case host.Absent(err):
		return New(bootID), nil
	case s.Version > version:
		return New(bootID), fmt.Errorf("read %s: a later release wrote it, in format %d", path, s.Version)
	case err != nil:
		return New(bootID), err
	case s.Version != version:
		return New(bootID), fmt.Errorf("read %s: it has no format version", path)
	case s.BootID != bootID:
		return New(bootID), nil
	default:
		return s, nil
	}
}

func readFile(path string, s *State) error {
	data, err := host.ReadFile(path, sizeLimit)
	if err != nil {
		return err
	}
	if err := decode(data, s); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

func decode(data []byte, s *State) error {
	if err := host.CheckItems(data, min(itemLimit, 10_000+len(data)/16)); err != nil {
		return err
	}
	// The decoder goes on after a value of another type, so it finds the version of any format.
	err := host.DecodeJSON(data, s)
	if s.Version != 1 {
		return err
	}
	migrated, err := fromVersion1(data)
	if err != nil {
		return err
	}
	*s = State{}
	return host.DecodeJSON(migrated, s)
}

// Damaged reports whether the error is in the file's contents. A system error may be temporary.
func Damaged(err error) bool {
	_, system := errors.AsType[unix.Errno](err)
	return err != nil && !system
}
