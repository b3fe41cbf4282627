// Package e2e tests the built binary, against fake driver libraries and a real node_exporter.
package e2e

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	soak   = flag.Bool("soak", false, "run the fault campaigns in full")
	seed   = flag.Uint64("seed", 1, "seed of the fault campaigns")

	buildDir string
	// checked is built with the race detector, unless -short is given. plain starts faster, for tests of many runs.
	checked, plain string
	nodeExporter   = sync.OnceValue(func() string {
		return rig.Output(rig.Repo("tools/node_exporter"), "go", "tool", "-n", "node_exporter")
	})
)

func TestMain(m *testing.M) {
	flag.Parse()
	buildDir = rig.Get(os.MkdirTemp("", "gpu-textfile-e2e"))
	defer os.RemoveAll(buildDir)
	rig.Must(os.Chmod(buildDir, 0o755))
	rig.BuildLibraries(buildDir)
	plain = rig.BuildBinary(filepath.Join(buildDir, "plain/gpu-textfile-collector"), ".")
	checked = plain
	if !testing.Short() {
		checked = rig.BuildBinary(filepath.Join(buildDir, "race/gpu-textfile-collector"), ".", "-race")
	}
	m.Run()
}

// needs ends a test that this machine cannot run. In CI that is a failure.
func needs(t *testing.T, what string, err error) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s: %v", what, err)
	}
	fmt.Printf("SKIPPED %s, which needs %s: %v\n", t.Name(), what, err)
	t.SkipNow()
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[interface {
		error
		ExitCode() int
	}](err); ok {
		return exit.ExitCode()
	}
	rig.Must(err)
	return 0
}
