// Package jobnotes stores what Slurm told a hook in the state directory, for the next cycle to read.
// That needs no lock, so a busy service or a hung driver cannot make a hook lose its job.
package jobnotes

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/slurm"
	"gpu-textfile-collector/internal/write/atomicfile"
)

// Leave stores a note, and returns its path.
func Leave(stateDir, bootID string, note observed.JobNote) (string, error) {
	dir := slurm.NotesDir(stateDir)
	name := nameAt(host.Uptime())
	if err := write(dir, name, slurm.NoteFile{Version: slurm.NoteVersion, BootID: bootID, JobNote: note}); err != nil {
		return "", fmt.Errorf("cannot leave a note in %s: %w; job %s is known only by its processes", dir, host.Cause(err), note.Job)
	}
	return filepath.Join(dir, name), nil
}

func nameAt(uptime time.Duration) string { return fmt.Sprintf("%019d-%d.json", uptime, os.Getpid()) }

func write(dir, name string, f slurm.NoteFile) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	waiting, _ := host.Names(dir) // the write reports a directory that cannot be used
	aMinuteAgo := nameAt(host.Uptime() - time.Minute)
	for _, other := range waiting {
		if target, temporary := atomicfile.Target(other); temporary && target < aMinuteAgo {
			_ = os.Remove(filepath.Join(dir, other)) // left by a hook that was killed
		}
	}
	if len(waiting) >= slurm.MaxNotes {
		return fmt.Errorf("%d are waiting for a cycle", slurm.MaxNotes)
	}
	data, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return atomicfile.Replace(dir, 0o600, atomicfile.File{Name: name, Data: data})
}

// Remove deletes the notes that a saved state has applied.
func Remove(stateDir string, notes []observed.JobNote) {
	for _, note := range notes {
		_ = os.Remove(filepath.Join(slurm.NotesDir(stateDir), note.Name)) // if it stays, the state has its name and skips it
	}
}
