// Package jobnotes leaves what a hook was told in the state folder, where it waits for a cycle.
// That takes no lock, so a hook loses nothing to a busy service or a hung driver.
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
	if err := leave(dir, name, slurm.NoteFile{Version: slurm.NoteVersion, BootID: bootID, JobNote: note}); err != nil {
		return "", fmt.Errorf("cannot leave a note in %s: %w; job %s is known only by its processes", dir, host.Cause(err), note.Job)
	}
	return filepath.Join(dir, name), nil
}

func nameAt(uptime time.Duration) string { return fmt.Sprintf("%019d-%d.json", uptime, os.Getpid()) }

func leave(dir, name string, f slurm.NoteFile) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	waiting, _ := host.Names(dir) // the write reports a folder that cannot be used
	for _, other := range waiting {
		if target, temporary := atomicfile.Target(other); temporary && target < nameAt(host.Uptime()-time.Minute) {
			_ = os.Remove(filepath.Join(dir, other)) // of a hook that was killed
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

// Remove deletes the notes that a saved state has taken in.
func Remove(stateDir string, notes []observed.JobNote) {
	for _, note := range notes {
		_ = os.Remove(filepath.Join(slurm.NotesDir(stateDir), note.Name)) // the state knows it, should it come again
	}
}
