package slurm

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/observed"
)

// A note may outlast an upgrade, so the fixture never changes.
func TestNoteOfFormat1(t *testing.T) {
	got, err := ReadNotes("testdata", "first-boot")
	want := []observed.JobNote{{
		Name: "0000000101000000000-4242.json", At: 101 * time.Second, Job: "7", SLUID: "s7F1MAPDBCFG00", User: "user1", Account: "physics",
		Indexes: []int{1}, UUIDs: []string{"MIG-1"}, Shards: 2,
		Gres: observed.Gres{Files: []observed.GresFile{{Minor: "2"}, {Minor: "0", Instance: "1"}}, AutoDetect: true, Shards: 8},
	}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%v, -want +got:\n%s", err, diff)
	}
}

func TestOddNotesCostOnlyThemselves(t *testing.T) {
	root := rootWith(t, map[string]string{
		"jobs/1.json":   `{"version":1,"boot_id":"last","job":"1"}`,
		"jobs/2.json":   `{"version":1,"boot_id":"this","job":"2"`,
		"jobs/3.json":   `{"version":2,"boot_id":"this","job":"3"}`,
		"jobs/4.json":   strings.Repeat(" ", noteLimit+1),
		"jobs/5.json":   `{"version":1,"boot_id":"this","job":"5"}`,
		"jobs/.6.json9": `{"version":1,"boot_id":"this","job":"6"}`,
	})
	notes, err := ReadNotes(string(root), "this")
	if len(notes) != 5 || err != nil {
		t.Fatalf("%+v, %v", notes, err)
	}
	for i, want := range []struct{ job, problem string }{{"", ""}, {"", "cut short"}, {"", "format 2"}, {"", "limit"}, {"5", ""}} {
		if got := notes[i]; got.Job != want.job || (got.Problem == "") != (want.problem == "") || !strings.Contains(got.Problem, want.problem) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}
