package textfile

import (
	"os"
	"strings"
	"testing"

	"gpu-textfile-collector/internal/read/host"
)

func TestKnownPlaces(t *testing.T) {
	places := KnownFolders()
	for _, c := range []struct {
		existing []string
		want     string
	}{
		{nil, "no textfile folder found"},
		{places[:1], places[0]},
		{places[1:], places[1]}, // the third only holds the second
		{places[2:], places[2]},
		{places[:2], "several textfile folders exist"},
	} {
		dir := t.TempDir()
		var known []string
		for _, place := range places {
			known = append(known, dir+place)
		}
		for _, place := range c.existing {
			if err := os.MkdirAll(dir+place, 0o755); err != nil {
				t.Fatal(err)
			}
		}
		found, err := Detect(host.Root(dir), known, Folder{}, 0)
		if err == nil && found.Path != dir+c.want || err != nil && (!strings.HasPrefix(err.Error(), c.want) || !strings.Contains(err.Error(), "--output.directory")) {
			t.Errorf("with %v: got %q, %v; want %s", c.existing, found.Path, err, c.want)
		}
	}
}
