// Package state keeps what must outlive a cycle in one versioned JSON file.
package state

import (
	"fmt"
	"os"
	"path/filepath"

	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/textfile"
)

const (
	// version changes only with a migration from every earlier one.
	version   = 1
	fileName  = "state.json"
	sizeLimit = 256 * host.MiB
)

// State is the contents of the file. It is valid for one boot.
type State struct {
	Version int    `json:"version"`
	BootID  string `json:"boot_id"`

	GPUs    []roster.GPU    `json:"gpus,omitempty"`
	Workers []worker.Record `json:"workers,omitempty"`
	Ledger  ledger.Ledger   `json:"ledger"`
	Shares  shares.Table    `json:"shares"`
	Xid     xid.Log         `json:"xid"`
	Folder  textfile.Folder `json:"folder"`
	// Logged holds the lasting faults whose start is in the log, by key.
	Logged map[string]string `json:"logged,omitempty"`
}

// DefaultDir returns the state folder of the current user.
func DefaultDir() string {
	const name = "gpu-textfile-collector"
	if os.Geteuid() != 0 {
		if dir := os.Getenv("XDG_RUNTIME_DIR"); filepath.IsAbs(dir) {
			return filepath.Join(dir, name)
		}
		if dir, err := os.UserCacheDir(); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return "/run/" + name
}

// Peek returns the saved state without locking or changing anything. The state is empty if
// there is none from this boot, or if there is an error.
func Peek(dir, bootID string) (State, error) {
	empty := State{Version: version, BootID: bootID}
	path := filepath.Join(dir, fileName)
	var s State
	err := host.ReadJSON(path, sizeLimit, &s)
	switch {
	case host.Absent(err):
		return empty, nil
	case s.Version > version:
		return empty, fmt.Errorf("read %s: a later release wrote it, in format %d", path, s.Version)
	case err != nil:
		return empty, err
	case s.Version != version:
		return empty, fmt.Errorf("read %s: it has no format version", path)
	case s.BootID != bootID:
		return empty, nil
	default:
		return s, nil
	}
}
