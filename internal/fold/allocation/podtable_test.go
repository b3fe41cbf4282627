package allocation

import (
	"slices"
	"testing"

	"gpu-textfile-collector/internal/fold/roster"
)

func TestPodTableKeepsEverything(t *testing.T) {
	pods := []pod{
		{"uid", "a,\"b\"\n", "", "main", hold{gpu(1), 1.0 / 3, 1, 2, 3}},
		{"ml/b", "b", "ml", "", hold{roster.DeviceID{GPU: "GPU-0", Instance: "9"}, 0, at(4), at(5), at(700)}},
	}
	if got := packPods(pods, at(6)).unpack(at(6)); !slices.Equal(got, pods) {
		t.Errorf("got %+v", got)
	}
}

func FuzzPodTable(f *testing.F) {
	f.Add("uid,a,ml,main,0.5,0,30,0,10\nuid,a,ml,main,NaN,0,30,0,10\n")
	f.Add("uid,a,ml,main,0.5,1,30,0,10\n")
	f.Fuzz(func(t *testing.T, rows string) {
		for _, p := range (podTable{Devices: []roster.DeviceID{gpu(0)}, Rows: rows}).unpack(at(100)) {
			if p.DeviceID != gpu(0) || !(p.Ratio >= 0 && p.Ratio <= 1) {
				t.Errorf("got %+v", p)
			}
		}
	})
}
