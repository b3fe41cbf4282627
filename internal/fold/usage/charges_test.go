package usage

import (
	"testing"

	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
)

func TestAPodWhoseProcessesHaveTwoUsersPaysForItsTimeOnce(t *testing.T) {
	h := &host{T: t}
	h.cycle(10, Input{Charges: []ledger.Charge{charge("pod", "web", "app", 0, 10, 30), charge("pod", "web", "root", 4, 10, 5)}})
	h.want("08:00:00-08:00:10 pod web app time=10 energy=35")
}

func TestALoginBesideItsOwnJobPaysOnlyForItsEnergy(t *testing.T) {
	h := &host{T: t}
	h.cycle(10, Input{
		Spans:   []allocation.Span{span("7", 0, 0, 10, false)},
		Charges: []ledger.Charge{charge("user", "alice", "alice", 0, 10, 30), charge("user", "bob", "bob", 0, 10, 5)},
	})
	h.want("08:00:00-08:00:10 slurm_job 7 alice physics allocated=10", "08:00:00-08:00:10 user alice alice energy=30", "08:00:00-08:00:10 user bob bob time=10 energy=5")
}
