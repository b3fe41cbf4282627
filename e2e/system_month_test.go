//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
	"gpu-textfile-collector/internal/model"
)

// It is with the system tests only because the race detector would make it take minutes.
func TestSystemUsageOfASimulatedMonth(t *testing.T) {
	length := func(random *rand.Rand) time.Duration {
		switch n := random.IntN(1000); {
		case n < 2:
			return monthBetween(random, 12*time.Hour, 4*24*time.Hour)
		case n < 30:
			return monthBetween(random, 20*time.Minute, 12*time.Hour)
		default:
			return monthBetween(random, 6*time.Second, 20*time.Minute)
		}
	}
	r := newMonthRun(t.TempDir(), newMonthHost(1, length,
		&monthLane{gpu: 0, ratio: 1, kind: model.KindSlurmJob, hooked: true},
		&monthLane{gpu: 1, ratio: 1, kind: model.KindPBSJob},
		&monthLane{gpu: 2, ratio: 1, kind: model.KindContainer},
		&monthLane{gpu: 2, ratio: 1, kind: model.KindContainer},
		&monthLane{gpu: 3, instance: 1, ratio: 3.0 / 7, kind: model.KindLSFJob},
		&monthLane{gpu: 3, instance: 2, ratio: 1.0 / 7, kind: model.KindContainer},
	))
	for boot := 1; boot <= 6; boot++ {
		r.runBoot(time.Duration(boot)*5*24*time.Hour + time.Duration(boot)*monthCycle)
		powerCut := boot%2 == 0
		if lost := r.stop(powerCut); lost > time.Minute || lost > monthCycle && !powerCut {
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
		rig.Must(json.Unmarshal([]byte(newHost(t).run(0, "usage", "--format=json", "--by="+by, r.data).says().stdout), &rows))
		return rows
	}
	gpus := report("gpu")
	same(t, len(r.want), len(gpus))
	for i, gpu := range gpus {
		if got := gpu.Energy + gpu.Held; math.Abs(got-r.want[i]/1000) > 0.002 {
			t.Errorf("GPU %d: the records have %.3f J, and its counter %.3f", i, got, r.want[i]/1000)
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
	for _, job := range r.jobs {
		got, length := byJob[fmt.Sprint(job.id)], job.end-job.start
		switch {
		case length == 0: // all of it was lost with the power
		case job.lane.hooked:
			if math.Abs(got.Allocated-length.Seconds()) > 0.001 || got.User != job.user || got.Account != job.account ||
				got.Idle > got.Allocated ||
				// A job that hardly a cycle has seen is not called idle.
				length > time.Minute && (job.percent == 0 && got.Idle != got.Allocated || math.Abs(got.Utilization-job.percent/100) > 0.001) {
				t.Fatalf("%+v is recorded as %+v", job, got)
			}
		case length > monthCycle:
			// The long jobs would hide any error in the short ones.
			name := fmt.Sprintf("%s on GPU %d, under 5 minutes: %v", job.lane.kind, job.lane.gpu, length < 5*time.Minute)
			want := length.Seconds() * job.lane.ratio
			sums[name] = sum{sums[name].got + got.Seconds, sums[name].want + want}
			if name += ", allocated"; job.lane.kind != model.KindContainer {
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
	t.Logf("%d jobs, %d kills", len(r.jobs), r.kills)
}
