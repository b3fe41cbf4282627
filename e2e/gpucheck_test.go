package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

var gpuCheck = sync.OnceValue(func() string { return rig.BuildBinary(buildDir+"/gpu-check", "./e2e/gpucheck") })

// checkGPU runs gpu-check on a card, against what the real nvidia-smi printed for that card.
func checkGPU(t *testing.T, card, smiChanges string, driverChanges ...string) *output {
	smi := rig.ReadFile(rig.Repo("testdata/cards", card+".smi"))
	watts := matches(`power.draw=(\S+)`, smi)[0]
	for _, p := range regexp.MustCompile(`process compute (\d+) (\d+)`).FindAllStringSubmatch(captured[card], -1) {
		smi += fmt.Sprintf("app=%s, %s, %s MiB\n", rig.UUID(0), p[1], p[2])
	}
	h := newHost(t, rig.Card(card, 0), "energy_watts "+watts, captured[card], gpu(0, driverChanges...))
	rig.WriteFile(h.Dir+"/smi", smi+smiChanges)
	cmd := exec.Command(gpuCheck(), "-binary="+plain, "-span=5s", "--", "--path.rootfs="+h.Root)
	cmd.Env = append(h.Environ(), "FAKE_SMI="+h.Dir+"/smi", "PATH="+rig.Repo("testdata/fake")+":"+os.Getenv("PATH"))
	return h.finish(cmd)
}

func TestGPUCheckAgreesWithTheCapturesOfNvidiaSMI(t *testing.T) {
	for card := range captured {
		t.Run(card, func(t *testing.T) {
			t.Parallel()
			o := checkGPU(t, card, "")
			if o.code != 0 || strings.Count(o.stdout, "\nok ") < 55 {
				t.Errorf("exit status %d\n%s%s", o.code, o.stdout, o.stderr)
			}
			contains(t, o.stdout, "energy against power", "credited + unattributed", "memory of PID", "A cycle takes")
		})
	}
}

func TestGPUCheckFindsEachKindOfDisagreement(t *testing.T) {
	t.Parallel()
	o := checkGPU(t, "h100", "name=Other\nfan.speed=30 %\npstate=[N/A]\napp="+rig.UUID(0)+", 77, 5 MiB\n",
		"temperature 70", "pcie_replays !999", "energy_watts 100")
	same(t, 1, o.code)
	same(t, []string{"name", "temperature.gpu", "fan.speed", "pstate", "nvidia_pcie_replays_total", "memory of PID 77", "energy against power"},
		matches(`(?m)^FAIL +\S+ +(.*?)  `, o.stdout))
}
