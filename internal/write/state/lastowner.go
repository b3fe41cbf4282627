package state

import (
	"path/filepath"
	"time"

	"gpu-textfile-collector/internal/cycle/owner"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/atomicfile"
)

// Metric files and usage records survive a reboot, so the output directory and the retention must
// too. Each is a one-line file in the data directory.
const (
	outputDirName = "output-folder"
	retentionName = "usage-retention"
)

// RecallOwner returns the settings that the last owner, in any boot, stored in the data directory.
func RecallOwner(dataDir string) owner.Owner {
	var last owner.Owner
	last.Directory = readSetting(dataDir, outputDirName)
	if retention, err := time.ParseDuration(readSetting(dataDir, retentionName)); err == nil {
		last.UsageRetention = &retention
	}
	return last
}

// RememberOwner stores those settings. It does not create the data directory.
func RememberOwner(o owner.Owner) {
	if o.Service || o.Interval > 0 {
		writeSetting(o.DataDir, outputDirName, o.Directory)
	}
	if o.UsageRetention != nil && !o.NoUsage {
		writeSetting(o.DataDir, retentionName, o.UsageRetention.String())
	}
}

func readSetting(dataDir, name string) string {
	value, _ := host.ReadFile(filepath.Join(dataDir, name), 4<<10) // without the file, nothing is known
	return string(value)
}

func writeSetting(dataDir, name, value string) {
	if readSetting(dataDir, name) != value {
		atomicfile.Sweep(dataDir, name)
		_ = atomicfile.Replace(dataDir, 0o644, atomicfile.File{Name: name, Data: []byte(value)}) // the next cycle tries again
	}
}
