package e2e

import (
	"encoding/json"
	"fmt"
	"slices"

	"gpu-textfile-collector/e2e/rig"
)

// verdictCode returns the value of nvidia_health_status, which is also the exit status of check.
func verdictCode(problems []rig.Problem) (code int) {
	for _, p := range problems {
		code = max(code, slices.Index([]string{"ok", "warning", "critical"}, p.Severity))
	}
	return code
}

func checkRealHealth(o *output, smi smiReport, problems []rig.Problem) {
	o.count("nvidia_health_status", smi.gpus()).count("nvidia_health_problem", smi.gpus()*len(problems))
	for gpu := range smi.gpus() {
		identity := fmt.Sprintf("minor=%q,uuid=%q,pci_bus_id=%q", smi.minor(gpu), rig.UUID(gpu), smi.busID(gpu))
		o.has(fmt.Sprintf("nvidia_health_status{%s} %d", identity, verdictCode(problems)))
		for _, p := range problems {
			o.has(fmt.Sprintf("nvidia_health_problem{%s,problem=%q,severity=%q,action=%q} 1", identity, p.Name, p.Severity, p.Action))
		}
	}
}

// checkRealCheck runs the check command.
func checkRealCheck(h *host, backend string, smi smiReport, problems []rig.Problem) {
	type entry struct{ UUID, Problem, Severity, Action string }
	want := []entry{}
	for gpu := range smi.gpus() {
		for _, p := range problems {
			want = append(want, entry{rig.UUID(gpu), p.Name, p.Severity, p.Action})
		}
	}
	var got struct{ Problems []entry }
	o := h.run(verdictCode(problems), "check", backend, "--format=json").says()
	rig.Must(json.Unmarshal([]byte(o.stdout), &got))
	same(h.t, want, got.Problems)
}
