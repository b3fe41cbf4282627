package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/fold/health"
)

func counted(index int) health.Subject {
	return health.Subject{Index: fmt.Sprint(index), Address: fmt.Sprintf("00000000:%02X:00.0", 0x10+index)}
}

func gone(index int) health.Subject { return health.Subject{Address: counted(index).Address} }

// needsReset returns a critical problem whose advice names its GPU.
func needsReset(s health.Subject, name, cause, detail string) health.Problem {
	return health.Problem{Subject: s, Name: name, Severity: health.Critical, Action: health.Reset, Cause: cause, Detail: detail, Advice: "reset " + s.Address}
}

func brakes(subjects ...health.Subject) (problems []health.Problem) {
	for _, s := range subjects {
		problems = append(problems, health.Problem{Subject: s, Name: "power_brake", Severity: health.Warning, Action: health.Inspect, Detail: "braked", Advice: "look"})
	}
	return problems
}

func TestOneFaultReadsAsOne(t *testing.T) {
	for name, c := range map[string]struct {
		problems []health.Problem
		want     string
	}{
		"on many GPUs": {
			brakes(counted(0), counted(1), counted(2), counted(5), counted(9), counted(10)),
			"WARNING: GPUs 0-2,5,9-10 power_brake (inspect)\nwarning power_brake, GPUs 0-2,5,9-10: braked. Action: inspect; look\n",
		},
		"on GPUs that have lost their index": {
			brakes(counted(0), gone(1), gone(2)),
			"WARNING: 3 GPUs power_brake (inspect)\nwarning power_brake, GPUs 0, 00000000:11:00.0, 00000000:12:00.0: braked. Action: inspect; look\n",
		},
		"on adapters": {
			brakes(health.Subject{Adapter: "mlx5_0"}, health.Subject{Adapter: "mlx5_1"}),
			"WARNING: adapters mlx5_0, mlx5_1 power_brake (inspect)\nwarning power_brake, adapters mlx5_0, mlx5_1: braked. Action: inspect; look\n",
		},
		"with its effects": {
			[]health.Problem{needsReset(counted(3), "xid", "", "Xid 48"), needsReset(counted(3), "uncorrected_ecc", "", "errors")},
			"CRITICAL: GPU 3 (00000000:13:00.0) xid (reset)\n" +
				"critical xid, GPU 3 (00000000:13:00.0): Xid 48; with uncorrected_ecc. Action: reset; reset 00000000:13:00.0\n",
		},
		"with other figures, commands and effects on each": {
			[]health.Problem{needsReset(counted(0), "xid", "Xid 48", "once"), needsReset(counted(1), "xid", "Xid 48", "twice"), needsReset(counted(1), "uncorrected_ecc", "", "errors")},
			"CRITICAL: GPUs 0-1 xid (reset)\n" +
				"critical xid, GPUs 0-1: for example on GPU 0 (00000000:10:00.0), once; with uncorrected_ecc on GPU 1 (00000000:11:00.0). " +
				"Action: reset; reset ADDRESS. ADDRESS is each of 00000000:10:00.0 00000000:11:00.0\n",
		},
		"but two causes are two faults": {
			[]health.Problem{needsReset(counted(0), "xid", "Xid 48", "Xid 48"), needsReset(counted(1), "xid", "Xid 95", "Xid 95")},
			"CRITICAL: GPU 0 (00000000:10:00.0) xid (reset), GPU 1 (00000000:11:00.0) xid (reset)\n" +
				"critical xid, GPU 0 (00000000:10:00.0): Xid 48. Action: reset; reset 00000000:10:00.0\n" +
				"critical xid, GPU 1 (00000000:11:00.0): Xid 95. Action: reset; reset 00000000:11:00.0\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := Of(&health.Verdict{Problems: c.problems}, Options{})
			var text, json strings.Builder
			if result.WriteText(&text) != nil || result.WriteJSON(&json) != nil {
				t.Fatal("cannot write")
			}
			if diff := cmp.Diff(c.want, text.String()); diff != "" {
				t.Error(diff)
			}
			if got := strings.Count(json.String(), `"problem":`); got != len(c.problems) {
				t.Errorf("the JSON has %d problems, want %d", got, len(c.problems))
			}
		})
	}
}

func TestJSONEscapesWhatATerminalWouldObey(t *testing.T) {
	var out strings.Builder
	err := Failed("a\u009b2J\u202e").WriteJSON(&out)
	if want := `a\u009b2J\u202e`; err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("%q lacks %s: %v", out.String(), want, err)
	}
}
