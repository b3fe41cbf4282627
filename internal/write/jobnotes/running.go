package jobnotes

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"

	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
)

// runningName is a file in the data directory, so it survives the loss of the state.
const runningName = "running-jobs.json"

const runningLimit = 16 * host.MiB

type runningFile struct {
	Version int                    `json:"version"`
	BootID  string                 `json:"boot_id"`
	Jobs    allocation.RunningJobs `json:"jobs"`
}

// Running returns the hooked jobs that KeepRunning last stored in this boot. Without a usable
// file there are none, and jobs are known by their processes.
func Running(dataDir, bootID string) allocation.RunningJobs {
	var f runningFile
	err := host.ReadJSON(filepath.Join(dataDir, runningName), runningLimit, &f)
	if err != nil || f.Version != 1 || f.BootID != bootID {
		return nil
	}
	return f.Jobs
}

// KeepRunning stores the running jobs, if they have changed.
func KeepRunning(dataDir, bootID string, jobs allocation.RunningJobs) error {
	data, err := json.Marshal(runningFile{Version: 1, BootID: bootID, Jobs: jobs})
	if err != nil {
		return err
	}
	if old, _ := host.ReadFile(filepath.Join(dataDir, runningName), runningLimit); bytes.Equal(old, data) {
		return nil
	}
	if err := os.MkdirAll(dataDir, 0o755); err != nil {
		return err
	}
	atomicfile.Sweep(dataDir, runningName)
	return atomicfile.ReplaceUnsynced(dataDir, 0o600, atomicfile.File{Name: runningName, Data: data})
}
