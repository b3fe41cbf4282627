// Package api tests that programs which import this module's packages keep compiling.
package api

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

var pin = flag.String("pin", "", "the commit of a release, from which TestPinAPI writes testdata/release/COMMIT/api.txt")

// TestPinAPI writes a release's list if -pin is given. It always checks that each release has one.
func TestPinAPI(t *testing.T) {
	if *pin != "" {
		source := t.TempDir()
		rig.Output(rig.Repo(), "sh", "-c", `git archive "$0" | tar -x -C "$1"`, *pin, source)
		rig.WriteFile(rig.Repo("testdata/release", *pin, "api.txt"), strings.Join(describeModule(source), "\n")+"\n")
	}
	for _, release := range rig.Get(os.ReadDir(rig.Repo("testdata/release"))) {
		if rig.ReadFile(rig.Repo("testdata/release", release.Name(), "api.txt")) == "" {
			t.Errorf("%[1]s has no api.txt; run: go test ./e2e/api -run PinAPI -pin=%[1]s", release.Name())
		}
	}
}

// compatibleChanges rewrites the released lines that have changed without breaking a program.
var compatibleChanges = strings.NewReplacer(
	"worker.Source", "worker.Target", // the old name is an alias
	"type Need uint16", "type Need uint32", // more bits
)

func TestReleasedNamesAreUnchanged(t *testing.T) {
	rig.DependOnSources()
	now := describeModule(rig.Repo())
	for _, path := range rig.Get(filepath.Glob(rig.Repo("testdata/release/*/api.txt"))) {
		for line := range strings.Lines(rig.ReadFile(path)) {
			line = strings.TrimSuffix(line, "\n")
			if !slices.Contains(now, compatibleChanges.Replace(line)) {
				t.Errorf("removed or changed since %s: %s", filepath.Base(filepath.Dir(path)), line)
			}
		}
	}
}
