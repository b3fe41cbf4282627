package jobnotes

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/slurm"
)

func TestNotesComeBackInOrder(t *testing.T) {
	dir := t.TempDir()
	for _, job := range []string{"9", "10", "8"} {
		if _, err := Leave(dir, "boot", observed.JobNote{Job: job}); err != nil {
			t.Fatal(err)
		}
	}
	notes, err := slurm.ReadNotes(dir, "boot")
	if err != nil || len(notes) != 3 || notes[0].Job+notes[1].Job+notes[2].Job != "9108" {
		t.Fatalf("%+v, %v", notes, err)
	}
	Remove(dir, notes[:2])
	notes, _ = slurm.ReadNotes(dir, "boot")
	if len(notes) != 1 || notes[0].Job != "8" {
		t.Errorf("left: %+v", notes)
	}
}

func TestNotesAreBounded(t *testing.T) {
	dir := t.TempDir()
	first, err := Leave(dir, "boot", observed.JobNote{Job: "1"})
	for n := 1; n < slurm.MaxNotes && err == nil; n++ {
		err = os.Link(first, filepath.Join(slurm.NotesDir(dir), strconv.Itoa(n)+".json"))
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Leave(dir, "boot", observed.JobNote{Job: "2"}); err == nil || !strings.Contains(err.Error(), "10000 are waiting") {
		t.Errorf("got %v", err)
	}
}
