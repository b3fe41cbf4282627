package state

import (
	"os"
	"path/filepath"
	"time"

	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
	"gpu-textfile-collector/internal/write/textfile"
)

// A Publisher is the run that last published a state's accounts.
type Publisher struct {
	// At is on the boot clock, and 0 if there was none.
	At       time.Duration `json:"at"`
	Interval time.Duration `json:"interval,omitempty"`
	// Service is set if systemd ran it.
	Service bool `json:"service,omitempty"`

	// Folder is empty if it wrote no file, and Prints is set if it served none either.
	Folder string `json:"folder,omitempty"`
	Prints bool   `json:"prints,omitempty"`
	// MovedAt is when it came to Folder. It came from Left, and found there the files of a run
	// with its state in After.
	MovedAt time.Duration `json:"moved_at,omitempty"`
	Left    string        `json:"left,omitempty"`
	After   string        `json:"after,omitempty"`

	DataDir       string        `json:"data_dir,omitempty"`
	NoUsage       bool          `json:"no_usage,omitempty"`
	ExcludeShared bool          `json:"exclude_shared,omitempty"`
	Retention     time.Duration `json:"retention"`
}

// Live reports whether it is to be taken as still running.
func (p *Publisher) Live(now time.Duration) bool {
	return p.At > 0 && now-p.At < textfile.StaleAfter+2*p.Interval
}

// Keeps reports whether a data folder is the one that it writes to, as far as is known.
func (p *Publisher) Keeps(dataDir string) bool {
	return p.DataDir == "" || host.SameFile(p.DataDir, dataDir)
}

// Outranks reports whether it has the better claim to the accounts: a service before a loop,
// and a loop before a single run.
func (p *Publisher) Outranks(other Publisher) bool {
	if p.Service != other.Service {
		return p.Service
	}
	return !p.Service && p.Interval > 0 && other.Interval == 0
}

// folderName is a file in the data folder. Metric files outlive a reboot, and so must the knowledge of them.
const folderName = "output-folder"

// RecallFolder returns where the service wrote last, in any boot, or "".
func RecallFolder(dataDir string) string {
	path, _ := host.ReadFile(filepath.Join(dataDir, folderName), 4<<10)
	return string(path)
}

// RememberFolder is the reverse. It leaves a data folder that is not there to those who need it.
func RememberFolder(dataDir, folder string) {
	if RecallFolder(dataDir) == folder {
		return
	}
	if _, err := os.Stat(dataDir); err == nil {
		// At worst, a file stays behind if the folder changes together with a reboot.
		_ = atomicfile.ReplaceUnsynced(dataDir, 0o644, atomicfile.File{Name: folderName, Data: []byte(folder)})
	}
}
