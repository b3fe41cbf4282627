package notice

import (
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
)

func viewOf(s backend.Snapshot, failures ...observed.Failure) *fold.View {
	return &fold.View{Observed: &observed.Observation{}, Snapshot: s, Failures: failures}
}

func TestNotices(t *testing.T) {
	lost := backend.Device{Identity: backend.Identity{Index: 1, UUID: "GPU-b"}, Fault: backend.Faultf(backend.Lost, "gone")}
	idle := []backend.Device{{Readings: backend.Readings{backend.PersistenceMode: backend.Value(0)}}}
	for name, c := range map[string]struct {
		view     *fold.View
		keptOpen bool
		lasting  string
		want     string
	}{
		"all is well":         {view: viewOf(backend.Snapshot{Devices: idle})},
		"a GPU is down":       {view: viewOf(backend.Snapshot{Devices: []backend.Device{lost}}), want: "GPU 1 GPU-b is down (lost): gone; look for Xid"},
		"the driver hides it": {view: viewOf(backend.Snapshot{Fault: backend.Faultf(backend.Timeout, "late"), Devices: []backend.Device{lost}}), want: "the driver is down (timeout): late"},
		"a slow start":        {view: viewOf(backend.Snapshot{Devices: idle, Startup: 2 * time.Second}), want: "persistence mode is off"},
		"fast under load":     {view: viewOf(backend.Snapshot{Devices: idle}), lasting: "gpu/slow start", want: "persistence mode is off"},
		"kept open":           {view: viewOf(backend.Snapshot{Devices: idle, Startup: 2 * time.Second}), keptOpen: true},
		"forbidden": {
			view: viewOf(backend.Snapshot{}, observed.Failure{What: "pod names", Cause: "denied", Advice: "check it", Forbidden: true}),
			want: "no pod names: denied; run as root; else check it",
		},
	} {
		got := Of(c.view, c.keptOpen, map[string]string{c.lasting: "logged"})
		if len(got) != min(len(c.want), 1) || c.want != "" && !strings.HasPrefix(got[0].Message(), c.want) {
			t.Errorf("%s: got %+v, want %q", name, got, c.want)
		}
	}
}

func TestAGPUsNoticeDoesNotEndBecauseTheDriverIsDown(t *testing.T) {
	up := viewOf(backend.Snapshot{Devices: []backend.Device{{Fault: backend.Faultf(backend.Lost, "gone")}}})
	down := viewOf(backend.Snapshot{Fault: backend.Faultf(backend.Timeout, "late")})
	if key := Of(up, false, nil)[0].Key; Hidden(key, up) || !Hidden(key, down) || Hidden("output", down) {
		t.Errorf("%q is hidden: %v with the driver up, %v with it down", key, Hidden(key, up), Hidden(key, down))
	}
}
