package e2e

import (
	"encoding/json"
	"math"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

func TestAHookOrAcknowledgeNeverDeletesRecords(t *testing.T) {
	h := usageHost(t)
	h.underSystemd()
	h.burn(0, "--usage.retention=0")
	old := h.recordsDir() + "/2020-01.jsonl"
	rig.WriteFile(old, "a bill")
	written := time.Date(2020, 2, 1, 0, 0, 0, 0, time.UTC)
	rig.Must(os.Chtimes(old, written, written))

	// As if the last sync were long ago, and a pruning due.
	path := h.State + "/state.json"
	rig.WriteFile(path, regexp.MustCompile(`"synced_at":\d+`).ReplaceAllString(rig.ReadFile(path), `"synced_at":1`))
	h.hook("start", 7, "0")
	h.run(0, "acknowledge")
	same(t, "a bill", rig.ReadFile(old))
}

func TestACardThatThreeShareIsBilledOnce(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	for pid, unit := range []string{"ollama", "jellyfin", "xorg"} {
		h.startIn(pid+1, "/system.slice/"+unit+".service")
	}
	h.Scenario(rig.H100s(1), "utilization 90", "utilization_samples 90", onGPU(1), onGPU(2), onGPU(3), "sample 1 70 1", "sample 2 15 1", "sample 3 5 1")
	for range 3 {
		h.run(0)
	}
	var rows []struct {
		Used   float64 `json:"gpu_seconds"`
		Billed float64 `json:"billed_gpu_seconds"`
		Busy   float64 `json:"utilization_mean_ratio"`
	}
	rig.Must(json.Unmarshal([]byte(h.run(0, "usage", "--by=gpu", "--format=json").stdout), &rows))
	const rounding = 0.004
	if card := rows[0]; card.Billed == 0 || math.Abs(card.Billed-card.Used/3) > rounding {
		t.Errorf("%+v", card)
	}
	if card := rows[0]; math.Abs(card.Busy-0.9) > 0.05 {
		t.Errorf("the row of a card at 90 %% has a utilization of %v", card.Busy)
	}
}

func TestOutputNoneKeepsHealthAndUsage(t *testing.T) {
	h := usageHost(t)
	h.Out = ""
	h.burn(0, "--output.none").says()
	h.burn(100, "--output.none").says()
	h.billed("unit/ollama.service=100")
	same(t, true, slices.Contains(names(h.State+"/data"), "health.json"))
	h.run(2, "--output.none", "--output.stdout").says("--output.none")
}

func TestDoctorPassesAHostThatPublishesNothing(t *testing.T) {
	t.Parallel()
	h := healthyHost(t)
	h.End(exporterPID)
	rig.Must(os.RemoveAll(h.Out))
	rig.Must(os.RemoveAll(h.State))
	h.Out = ""
	contains(t, h.run(1, "doctor").stdout, "node_exporter")

	h.Write("etc/default/gpu-textfile-collector", `ARGS="--output.none"`)
	h.underSystemd()
	h.run(0, "--output.none").says()
	h.run(0, "--output.none").says()
	contains(t, h.run(0, "doctor").stdout, "no metrics are published", "Problems: 0")
}
