package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

// ageStalls moves the start of each suspected stall in the state back, by the name of its workload.
func (h *host) ageStalls(by map[string]time.Duration) {
	path := h.State + "/state.json"
	decoder := json.NewDecoder(strings.NewReader(rig.ReadFile(path)))
	decoder.UseNumber()
	var state map[string]any
	rig.Must(decoder.Decode(&state))
	for _, entry := range state["accounting"].(map[string]any)["stalls"].([]any) {
		stall := entry.(map[string]any)
		name := stall["workload"].(map[string]any)["workload"].(string)
		stall["from"] = rig.Get(stall["from"].(json.Number).Int64()) - int64(by[name])
	}
	rig.WriteFile(path, string(rig.Get(json.Marshal(state))))
}

func TestOnlyTheJobThatSpinsShowsAsStalled(t *testing.T) {
	t.Parallel()
	type load struct{ percent, memoryPercent, watts int }
	spinning := load{100, 0, 120}
	training := load{100, 45, 620}
	waiting := load{0, 0, 110}
	jobs := []struct {
		name string
		// first lasts for some time, and is followed by a cycle of second, and then by first again.
		first, second load
		lasts         time.Duration
	}{
		{"spins", spinning, spinning, 20 * time.Minute},
		{"trains", training, training, 20 * time.Minute},
		{"loads-data", spinning, waiting, 20 * time.Minute},
		{"saves-a-checkpoint", spinning, spinning, 5 * time.Minute},
		{"idles", waiting, waiting, 20 * time.Minute},
	}
	h := newHost(t)
	var first, second []string
	ages := map[string]time.Duration{}
	for i, job := range jobs {
		pid := i + 1
		h.startIn(pid, "/system.slice/"+job.name+".service")
		section := func(l load) string {
			return rig.Card("h100", i) + fmt.Sprintf("utilization %d\nutilization_memory %d\npower_mw %d000\n%s\nsample %d %[1]d %[2]d",
				l.percent, l.memoryPercent, l.watts, onGPU(pid), pid)
		}
		first = append(first, section(job.first))
		second = append(second, section(job.second))
		ages[job.name+".service"] = job.lasts
	}
	h.Scenario(first...)
	h.run(0)
	h.ageStalls(ages)
	h.Scenario(second...)
	h.run(0)
	h.Scenario(first...)
	metrics := h.run(0).count("nvidia_workload_stalled_seconds", len(jobs))

	status := h.statusJSON()
	same(t, "ok", status.Status) // a stall never changes the verdict
	for i, job := range jobs {
		gauge := metrics.Select(`nvidia_workload_stalled_seconds{workload="` + job.name + `.service"}`)[0].Value
		shown := status.Workloads[i]["stalled_seconds"].(float64)
		if job.name == "spins" && min(gauge, shown) < job.lasts.Seconds() {
			t.Errorf("the job that spins is stalled for %v s in the metrics, and %v s in status", gauge, shown)
		}
		if job.name != "spins" && max(gauge, shown) != 0 {
			t.Errorf("the job that %s is stalled for %v s in the metrics, and %v s in status", job.name, gauge, shown)
		}
	}
	screen := h.statusScreen()
	contains(t, screen, " STALLED\n")
	same(t, []string{"spins.service"}, matches(`(?m)^\d unit (\S+) .* 2\dm$`, screen))
}
