package slurm

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	// NoteVersion is the version of the notes' format.
	NoteVersion = 1
	// MaxNotes is how many notes may wait for a cycle.
	MaxNotes  = 10_000
	noteLimit = 256 << 10
)

// A NoteFile is a note as it is stored.
type NoteFile struct {
	Version int    `json:"version"`
	BootID  string `json:"boot_id"`
	observed.JobNote
}

// NotesDir returns the directory in which the hooks leave their notes. Their names sort by age.
func NotesDir(stateDir string) string { return filepath.Join(stateDir, "jobs") }

// ReadNotes returns the waiting notes, oldest first, and stops at one that cannot be read. A note
// that is damaged or from another boot is returned without a job, so that it gets removed.
func ReadNotes(stateDir, bootID string) (notes []observed.JobNote, err error) {
	dir := NotesDir(stateDir)
	names, err := host.Names(dir)
	if host.Absent(err) {
		return nil, nil
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".json") })
	slices.Sort(names)
	for _, name := range names[:min(len(names), MaxNotes)] {
		var f NoteFile
		err := host.ReadJSON(filepath.Join(dir, name), noteLimit, &f)
		_, unreadable := errors.AsType[unix.Errno](err)
		switch {
		case host.Absent(err): // a cycle has removed it, while this command runs without the lock
			continue
		case unreadable:
			return notes, err
		case err != nil:
			f.JobNote = observed.JobNote{Problem: "a hook's note is damaged: " + err.Error()}
		case f.Version != NoteVersion:
			f.JobNote = observed.JobNote{Problem: fmt.Sprintf("a hook's note has format %d, not %d", f.Version, NoteVersion)}
		case f.BootID != bootID:
			f.JobNote = observed.JobNote{}
		}
		f.Name = name
		notes = append(notes, f.JobNote)
	}
	return notes, err
}
