package e2e

import (
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// The tests' binary is built as `go install .` builds it: without make, and so without git tags.
func TestTheBinaryAndTheChartHaveTheChangelogsVersion(t *testing.T) {
	t.Parallel()
	number := matches(`(?m)^## (\S+)`, rig.ReadFile(rig.Repo("CHANGELOG.md")))[0]
	contains(t, rig.ReadFile(rig.Repo("packaging/chart/Chart.yaml")), "\nversion: "+number+"\n", "\nappVersion: "+number+"\n")

	packaged := rig.Output(rig.Repo(), "scripts/version.sh")
	installed := matches(`version (\S+)`, newHost(t).run(0, "--version").stdout)[0]
	same(t, number, strings.TrimSuffix(installed, "~dev"))
	if !strings.HasPrefix(packaged, installed) {
		t.Errorf("make gives the version %s, and go install gives %s", packaged, installed)
	}
}
