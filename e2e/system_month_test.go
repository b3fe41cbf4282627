//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/month"
	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/model"
)

// It is with the system tests only because the race detector would make it take minutes.
func TestSystemUsageOfASimulatedMonth(t *testing.T) {
	length := func(random *rand.Rand) time.Duration {
		switch n := random.IntN(1000); {
		case n < 2:
			return month.Between(random, 12*time.Hour, 4*24*time.Hour)
		case n < 30:
			return month.Between(random, 20*time.Minute, 12*time.Hour)
		default:
			return month.Between(random, 6*time.Second, 20*time.Minute)
		}
	}
	r := month.NewRun(t.TempDir(), length,
		&month.Lane{GPU: 0, Ratio: 1, Kind: model.KindSlurmJob, Hooked: true},
		&month.Lane{GPU: 1, Ratio: 1, Kind: model.KindPBSJob},
		&month.Lane{GPU: 2, Ratio: 1, Kind: model.KindContainer},
		&month.Lane{GPU: 2, Ratio: 1, Kind: model.KindContainer},
		&month.Lane{GPU: 3, Instance: 1, Ratio: 3.0 / 7, Kind: model.KindLSFJob},
		&month.Lane{GPU: 3, Instance: 2, Ratio: 1.0 / 7, Kind: model.KindContainer},
	)
	for boot := 1; boot <= 6; boot++ {
		r.RunBoot(time.Duration(boot)*5*24*time.Hour + time.Duration(boot)*month.Cycle)
		powerCut := boot%2 == 0
		lost := r.Stop(powerCut)
		if lost > time.Minute || (lost > month.Cycle && !powerCut) {
			t.Errorf("boot %d lost %v", boot, lost)
		}
	}

	type row struct {
		GPU, Workload, User, Account string
		Allocated                    float64 `json:"allocated_gpu_seconds"`
		Idle                         float64 `json:"idle_gpu_seconds"`
		Seconds                      float64 `json:"gpu_seconds"`
		Energy                       float64 `json:"energy_joules"`
		Held                         float64 `json:"held_joules"`
		Utilization                  float64 `json:"utilization_mean_ratio"`
	}
	report := func(by string) (rows []row) {
		rig.Must(json.Unmarshal([]byte(newHost(t).run(0, "usage", "--format=json", "--by="+by, r.Data).says().stdout), &rows))
		return rows
	}
	gpus := report("gpu")
	same(t, len(r.Want), len(gpus))
	for i, gpu := range gpus {
		if got := gpu.Energy + gpu.Held; math.Abs(got-r.Want[i]/1000) > 0.002 {
			t.Errorf("GPU %d: the records have %.3f J, and its counter %.3f", i, got, r.Want[i]/1000)
		}
	}

	byJob := map[string]row{}
	for _, row := range report("workload,user,account") {
		if _, twice := byJob[row.Workload]; twice {
			t.Errorf("a second row: %+v", row)
		}
		byJob[row.Workload] = row
	}
	type sum struct{ got, want float64 }
	sums := map[string]sum{}
	for _, job := range r.Jobs {
		got, length := byJob[fmt.Sprint(job.ID)], job.End-job.Start
		switch {
		case length == 0: // all of it was lost with the power
		case job.Lane.Hooked:
			if math.Abs(got.Allocated-length.Seconds()) > 0.001 || got.User != job.User || got.Account != job.Account ||
				got.Idle > got.Allocated ||
				// A job that hardly a cycle has seen is not called idle.
				length > time.Minute && (job.Percent == 0 && got.Idle != got.Allocated || math.Abs(got.Utilization-job.Percent/100) > 0.001) {
				t.Fatalf("%+v is recorded as %+v", job, got)
			}
		case length > month.Cycle:
			// The long jobs would hide any error in the short ones.
			name := fmt.Sprintf("%s on GPU %d, under 5 minutes: %v", job.Lane.Kind, job.Lane.GPU, length < 5*time.Minute)
			want := length.Seconds() * job.Lane.Ratio
			sums[name] = sum{sums[name].got + got.Seconds, sums[name].want + want}
			if name += ", allocated"; job.Lane.Kind != model.KindContainer {
				sums[name] = sum{sums[name].got + got.Allocated, sums[name].want + want}
			}
		}
	}
	same(t, 12, len(sums))
	for name, s := range sums {
		t.Logf("%s: %.0f of %.0f GPU seconds (%+.2f %%)", name, s.got, s.want, 100*(s.got/s.want-1))
		if math.Abs(s.got/s.want-1) > 0.02 {
			t.Errorf("%s: off by more than 2 %%", name)
		}
	}
	t.Logf("%d jobs, %d kills", len(r.Jobs), r.Kills)
}
