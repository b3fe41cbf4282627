package e2e

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// codeBlock returns the one code block of a page of the manual that contains a text.
func codeBlock(page, text string) string {
	blocks := matches("(?s)```\\w*\n(.*?)```", rig.ReadFile(rig.Repo("docs", page)))
	blocks = slices.DeleteFunc(blocks, func(block string) bool { return !strings.Contains(block, text) })
	if len(blocks) != 1 {
		panic(fmt.Sprintf("%s has %d blocks with %q", page, len(blocks), text))
	}
	return blocks[0]
}

func TestRecipesActOnlyOnACriticalProblem(t *testing.T) {
	const noDriver = "fault nvmlInit_v2 9"
	for name, c := range map[string]struct {
		scenario, flags string
		noPackage       bool
		// nhc and detector are exit statuses.
		nhc, detector int
	}{
		"fit":               {scenario: rig.H100s(1)},
		"a warning":         {scenario: rig.H100s(1) + "remap_pending 1"},
		"critical":          {scenario: rig.H100s(1) + "remap_failed 1", nhc: 1, detector: 1},
		"a missing card":    {scenario: rig.H100s(1), flags: "--health.expected-gpus=2", nhc: 1, detector: 1},
		"all cards missing": {scenario: noDriver, flags: "--health.expected-gpus=2", nhc: 1, detector: 1},
		"no permission":     {scenario: "fault nvmlInit_v2 4", detector: 2},
		"no GPU":            {scenario: noDriver, detector: 2},
		"no package":        {noPackage: true, detector: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, c.scenario)
			h.Binary = plain
			if c.noPackage {
				h.Binary = h.Dir + "/absent"
			}
			h.Write("sys/bus/pci/devices/0000:00:00.0/vendor", "0x8086\n")
			h.Write("etc/default/gpu-textfile-collector", fmt.Sprintf("ARGS=%q", c.flags))
			run := func(script string) *output {
				script = strings.ReplaceAll(script, "/usr/bin/gpu-textfile-collector", strings.Join(h.Command().Args, " "))
				cmd := exec.Command("bash", "-c", script)
				cmd.Env = h.Environ()
				return h.finish(cmd)
			}

			_, nhcCheck, _ := strings.Cut(codeBlock("health-checks.md", "* ||"), "||")
			nhc := run(`die() { echo "offline: $2"; }` + "\n" + codeBlock("health-checks.md", "die 1") + nhcCheck)
			same(t, c.nhc, nhc.code)
			same(t, c.nhc == 1, strings.HasPrefix(nhc.stdout, "offline: CRITICAL: "))
			same(t, c.detector, run(codeBlock("health-checks.md", "exit 2")).code)
		})
	}
	same(t, true, json.Valid([]byte(codeBlock("health-checks.md", `"plugin"`))))
}
