package accounting

import (
	"maps"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

func TestAnXidIsCountedOnOneRow(t *testing.T) {
	card := model.DeviceID{GPU: "GPU-0"}
	interval := model.Interval{From: 10 * time.Second, To: 20 * time.Second}
	process := func(pid int, unit string) ledger.Process {
		p := ledger.Process{}
		p.GPU = card.GPU
		p.PID = pid
		p.Identity = observed.Identity{Visible: true, Owner: observed.Owner{Kind: model.KindUnit, Workload: unit}}
		return p
	}
	for name, c := range map[string]struct {
		processes []ledger.Process
		pid       int
		want      string
	}{
		"it names a process":             {[]ledger.Process{process(1, "a"), process(2, "b")}, 2, "unit/b"},
		"one workload has the card":      {[]ledger.Process{process(1, "a")}, 0, "unit/a"},
		"it names none of two workloads": {[]ledger.Process{process(1, "a"), process(2, "b")}, 0, "none/"},
		"nobody has the card":            {nil, 9, "none/"},
	} {
		l := &ledger.Ledger{Processes: c.processes}
		for _, p := range c.processes {
			l.Charges = append(l.Charges, ledger.Charge{Workload: p.AsWorkload(), Device: card, Interval: interval, Live: true})
		}
		_, rows := Join(State{}, &Input{
			Interval: interval, Ledger: l, Allocations: &allocation.View{},
			Xids: []xid.Error{{GPU: card.GPU, PID: c.pid, Count: 3}},
		})
		counts := map[string]float64{}
		for _, row := range rows {
			for _, entry := range row.Entries {
				if entry.Known(model.Xids) {
					counts[row.Kind+"/"+row.Name] += entry.Get(model.Xids)
				}
			}
		}
		if !maps.Equal(counts, map[string]float64{c.want: 3}) {
			t.Errorf("%s: %v", name, counts)
		}
	}
}

func TestUnfitTimeIsTheCapacityOfACriticalGPU(t *testing.T) {
	gpus := []backend.Device{{Identity: backend.Identity{UUID: "sick"}}, {Identity: backend.Identity{UUID: "fit"}}, {Identity: backend.Identity{UUID: "unjudged"}}}
	_, rows := Join(State{}, &Input{
		Interval: model.Interval{From: 10 * time.Second, To: 20 * time.Second},
		Devices:  roster.Devices(gpus), Ledger: &ledger.Ledger{}, Allocations: &allocation.View{},
	})
	SetUnfitTime(rows, map[string]bool{"sick": true, "fit": false})
	unfit := map[string]float64{}
	for _, row := range rows {
		if seconds, known := row.Entries[0].Figure(model.UnfitSeconds); known {
			unfit[row.Device.GPU] = seconds
		}
	}
	if !maps.Equal(unfit, map[string]float64{"sick": 10, "fit": 0}) {
		t.Errorf("%v", unfit)
	}
}
