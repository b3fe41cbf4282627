package textfile

import (
	"os"
	"strings"
	"testing"

	"gpu-textfile-collector/internal/read/host"
)

func TestDetectWithoutNodeExporter(t *testing.T) {
	usual := UsualDirs()
	for _, c := range []struct {
		existing         []string
		wantDir, wantErr string
	}{
		{existing: nil, wantErr: "no textfile directory found"},
		{existing: usual[:1], wantDir: usual[0]},
		{existing: usual[1:], wantDir: usual[1]}, // the third is only the parent of the second
		{existing: usual[2:], wantDir: usual[2]},
		{existing: usual[:2], wantErr: "several textfile directories exist"},
	} {
		root := t.TempDir()
		var candidates []string
		for _, dir := range usual {
			candidates = append(candidates, root+dir)
		}
		for _, dir := range c.existing {
			if err := os.MkdirAll(root+dir, 0o755); err != nil {
				t.Fatal(err)
			}
		}
		found, err := Detect(host.Root(root), candidates, Directory{}, 0)
		if c.wantErr == "" {
			if err != nil || found.Path != root+c.wantDir {
				t.Errorf("with %v: got %q, %v; want %s", c.existing, found.Path, err, c.wantDir)
			}
		} else if err == nil || !strings.HasPrefix(err.Error(), c.wantErr) || !strings.Contains(err.Error(), "--output.directory") {
			t.Errorf("with %v: got the error %v; want %q and advice", c.existing, err, c.wantErr)
		}
	}
}
