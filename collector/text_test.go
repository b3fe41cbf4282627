package collector

import (
	"bytes"
	"math"
	"testing"

	"github.com/prometheus/common/expfmt"

	"gpu-textfile-collector/backend"
)

func FuzzTextIsWhatExpfmtWrites(f *testing.F) {
	for _, value := range []float64{0, math.Copysign(0, -1), 1, -1, 0.25, 99999, 1e5, 999999, 1e6, 2147483648, 1e21, 1e-7, math.Inf(1), math.NaN()} {
		f.Add("plain", value)
	}
	for _, text := range []string{"", `a "quoted", \n\ name`, "two\nlines", `",b="`, `\`, "ünï\xff"} {
		f.Add(text, 1.0)
	}
	f.Fuzz(func(t *testing.T, text string, value float64) {
		s := &sink{}
		s.add(counter("b_total", text, "z", "a"), value, text, "x"+text)
		s.add(gauge("a", "No labels."), value)
		sections := []Section{s.section("")}
		families := Merge(Groups(sections))
		if labels := families[1].Metric[0].Label; labels[0].GetValue() != "x"+text || labels[1].GetValue() != text {
			t.Errorf("the labels became %v", labels)
		}
		var want bytes.Buffer
		for _, family := range families {
			if _, err := expfmt.MetricFamilyToText(&want, family); err != nil {
				t.Fatal(err)
			}
		}
		if got := Text(sections...); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("got:\n%s\nwant:\n%s", got, &want)
		}
	})
}

func TestOfEqualLabelsTheFirstStays(t *testing.T) {
	s, m := &sink{}, gauge("m", "Help.", "n")
	for i := range 100 {
		s.add(m, float64(i), []string{"b", "a"}[i%2])
	}
	if got := string(Text(s.section(""))); got != "# HELP m Help.\n# TYPE m gauge\nm{n=\"a\"} 1\nm{n=\"b\"} 0\n" {
		t.Errorf("got:\n%s", got)
	}
}

// This is a program as the first release allowed one to be written.
func TestGatherTakesAnInput(t *testing.T) {
	gpu := backend.Device{Identity: backend.Identity{UUID: "GPU-a", Minor: "0"}}
	gpu.Readings.Set(backend.Temperature, backend.Value(59))
	in := &Input{Snapshot: backend.Snapshot{Devices: []backend.Device{gpu}}, Failed: KernelLog, Backend: "own"}
	var text bytes.Buffer
	for _, family := range Merge(Gather(All(), in)) {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			t.Fatal(err)
		}
	}
	for _, line := range []string{
		`nvidia_temperatures{minor="0"} 59`, `gpu_textfile_backend_info{backend="own"} 1`,
		`gpu_textfile_collector_success{collector="xid"} 0`, `gpu_textfile_collector_success{collector="energy"} 1`,
	} {
		if !bytes.Contains(text.Bytes(), []byte("\n"+line+"\n")) {
			t.Errorf("%s is not in:\n%s", line, &text)
		}
	}
	if (backend.Instance{ID: 1}) == (backend.Instance{ID: 2}) {
		t.Error("two instances are equal")
	}
	if uses := All()[5].Uses; uses != Driver|Owners|Accounts|SavedState {
		t.Errorf("the energy collector uses %b", uses)
	}
}
