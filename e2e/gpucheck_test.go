package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

var gpuCheck = sync.OnceValue(func() string { return rig.BuildBinary(buildDir+"/gpu-check", "./e2e/gpucheck") })

// checkGPU runs gpu-check on a card, against what the real nvidia-smi printed for that card.
func checkGPU(t *testing.T, card, smiChanges string, driverChanges ...string) (*host, *output) {
	smi := rig.ReadFile(rig.Repo("testdata/cards", card+".smi"))
	watts := matches(`power.draw=(\S+)`, smi)[0]
	for _, p := range regexp.MustCompile(`process compute (\d+) (\d+)`).FindAllStringSubmatch(captured[card], -1) {
		smi += fmt.Sprintf("app=%s, %s, %s MiB\n", rig.UUID(0), p[1], p[2])
	}
	h := newHost(t, rig.Card(card, 0), "energy_watts "+watts, captured[card], gpu(0, driverChanges...))
	rig.WriteFile(h.Dir+"/smi", smi+smiChanges)
	cmd := exec.Command(gpuCheck(), "-binary="+plain, "-span=5s", "-out="+h.Dir, "--", "--path.rootfs="+h.Root)
	cmd.Env = append(h.Environ(), "FAKE_SMI="+h.Dir+"/smi", "PATH="+rig.Repo("testdata/fake")+":"+os.Getenv("PATH"))
	return h, h.finish(cmd)
}

func TestGPUCheckAgreesWithTheCapturesOfNvidiaSMI(t *testing.T) {
	for card := range captured {
		t.Run(card, func(t *testing.T) {
			t.Parallel()
			h, o := checkGPU(t, card, "", "[driver]", "pcie_call_ms 100")
			if o.code != 0 || strings.Count(o.stdout, "\nok ") < 55 {
				t.Errorf("exit status %d\n%s%s", o.code, o.stdout, o.stderr)
			}
			contains(t, o.stdout, "energy against power", "credited + unattributed", "memory of PID", "A cycle takes")
			contains(t, o.stdout, rig.ReadFile(h.Dir+"/gpu-check.txt")+"Saved")
			contains(t, h.run(0, "replay", h.Dir+"/gpu-check.jsonl").stdout, "nvidia_temperatures{")
			for pattern, least := range map[string]time.Duration{`start in (\S+)`: time.Millisecond, `PCIe calls take (\S+)`: 100 * time.Millisecond} {
				if found := matches(pattern, rig.ReadFile(h.Dir+"/gpu-check.txt")); len(found) != 1 || rig.Get(time.ParseDuration(found[0])) < least {
					t.Errorf("%s: got %v, want at least %v", pattern, found, least)
				}
			}
		})
	}
}

func TestGPUCheckFindsEachKindOfDisagreement(t *testing.T) {
	t.Parallel()
	_, o := checkGPU(t, "h100", "name=Other\nfan.speed=30 %\npstate=[N/A]\napp="+rig.UUID(0)+", 77, 5 MiB\n",
		"temperature 70", "pcie_replays !999", "energy_watts 100")
	same(t, 1, o.code)
	same(t, []string{"name", "temperature.gpu", "fan.speed", "pstate", "nvidia_pcie_replays_total", "memory of PID 77", "energy against power"},
		matches(`(?m)^FAIL +\S+ +(.*?)  `, o.stdout))
}

func TestGPUCheckSavesARecordingOfADriverThatIsDown(t *testing.T) {
	t.Parallel()
	h, o := checkGPU(t, "h100", "", "[driver]", "fault nvmlInit_v2 18")
	same(t, 1, o.code)
	contains(t, rig.ReadFile(h.Dir+"/gpu-check.jsonl"), "version_mismatch")
}
