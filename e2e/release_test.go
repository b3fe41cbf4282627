package e2e

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// testdata/release holds what each release's binary printed, and never changes.
func TestEveryReleasedFlagStillParses(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Binary = plain
	h.Root = ""
	h.Out = ""
	h.State = ""
	values := map[string]string{
		"backend.dcgm.address": "/nowhere --backend=dcgm", "collector.metagpu.shares": "2", "defaults-file": "/dev/null", "output.split": "--output.directory=x",
		"collector.disable-defaults": "--collector.ecc", "web.listen-address": "127.0.0.1:1", "web-listen-address": "127.0.0.1:1",
		"web.telemetry-path": "/x", "web-telemetry-path": "/x",
	}
	help := rig.ReadFile(rig.Repo("testdata/release/0e6c80d/help.txt"))
	flags := matches(`(?m)^ +(?:-h, )?--(\S+)`, help)
	same(t, 40, len(flags))
	for _, flag := range flags {
		name, shown, takesValue := strings.Cut(strings.TrimPrefix(flag, "[no-]"), "=")
		lines := []string{"--" + name + " " + values[name], "--no-" + name}
		if value, known := values[name]; takesValue && known {
			lines = []string{"--" + name + "=" + value}
		} else if takesValue {
			lines = []string{"--" + name + "=" + strings.Trim(shown, `"`)}
		}
		for _, line := range lines {
			h.run(0, append(strings.Fields(line), "metrics")...)
		}
	}
	for _, command := range matches(`(?m)^([a-z]+)\*?$`, help) {
		contains(t, h.run(0, "help", command).stdout, "usage: gpu-textfile-collector "+command)
	}
}

func TestEveryReleasedMetricKeepsItsTypeAndLabels(t *testing.T) {
	t.Parallel()
	const definition = "(?m)^(\\| `\\w+`(?: †)? \\| \\w+ \\|[^|]*\\|)"
	now := matches(definition, newHost(t).run(0, "metrics").stdout)
	for _, release := range releases() {
		released := matches(definition, rig.ReadFile(rig.Repo("testdata/release", release, "metrics.md")))
		if len(released) < 100 {
			t.Fatalf("%s has only %d metrics", release, len(released))
		}
		same(t, []string{}, slices.DeleteFunc(released, func(row string) bool { return slices.Contains(now, row) }))
	}
}

func releases() []string { return names(rig.Repo("testdata/release")) }

func TestEveryReleasedSeriesKeepsItsValue(t *testing.T) {
	for _, release := range releases() {
		for _, card := range []string{"geforce", "h100", "h200-mig"} {
			released := rig.Get(rig.Parse(rig.ReadFile(rig.Repo("testdata/release", release, card+".prom")))).ByID()
			// The golden files are held to the binary.
			now := rig.Get(rig.Parse(rig.ReadFile(rig.Repo("testdata/golden", card+".prom")))).ByID()
			maps.DeleteFunc(now, func(id string, _ float64) bool { _, old := released[id]; return !old })
			same(t, released, now)
			if len(released) == 0 {
				t.Errorf("the %s of %s is empty", card, release)
			}
		}
	}
}
