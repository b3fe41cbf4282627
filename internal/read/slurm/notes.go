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
	// NoteVersion is that of the notes' format.
	NoteVersion = 1
	// MaxNotes is how many may wait for a cycle.
	MaxNotes  = 10_000
	noteLimit = 256 << 10
)

// A NoteFile is a note as it is stored.
type NoteFile struct {
	Version int    `json:"version"`
	BootID  string `json:"boot_id"`
	observed.JobNote
}

// NotesDir returns the folder in which the hooks leave their notes. Their names sort by age.
func NotesDir(stateDir string) string { return filepath.Join(stateDir, "jobs") }

// ReadNotes returns the waiting notes, oldest first, up to one that cannot be read. One that
// is damaged or from another boot has no job, and is listed so that it gets removed.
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
		_, refused := errors.AsType[unix.Errno](err)
		switch {
		case host.Absent(err): // a cycle took it while we only look
			continue
		case refused:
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
