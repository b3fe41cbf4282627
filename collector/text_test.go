package collector

import (
	"bytes"
	"testing"

	"github.com/prometheus/common/expfmt"

	"gpu-textfile-collector/backend"
)

func TestTextIsSortedAndEscaped(t *testing.T) {
	s := &sink{}
	requests := counter("b_total", "Two\nlines.", "z", "a")
	s.add(requests, 1e6, `a "quoted" \ name`, "2")
	s.add(requests, 0.25, "", "1")
	s.add(gauge("a", "No labels."), 7)
	want := `# HELP a No labels.
# TYPE a gauge
a 7
# HELP b_total Two\nlines.
# TYPE b_total counter
b_total{a="1",z=""} 0.25
b_total{a="2",z="a \"quoted\" \\ name"} 1e+06
`
	if got := string(Text(s.section(""))); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestTheFirstOfSeriesWithEqualLabelsIsKept(t *testing.T) {
	s := &sink{}
	m := gauge("m", "Help.", "n")
	for i := range 100 {
		s.add(m, float64(i), []string{"b", "a"}[i%2])
	}
	if got := string(Text(s.section(""))); got != "# HELP m Help.\n# TYPE m gauge\nm{n=\"a\"} 1\nm{n=\"b\"} 0\n" {
		t.Errorf("got:\n%s", got)
	}
}

func TestChangingALabelOfAGroupChangesOneSeries(t *testing.T) {
	s := &sink{}
	first := gauge("first", "Help.", "n")
	shared := first.with("old")
	s.put(first, 1, shared)
	s.put(gauge("second", "Help.", "n"), 1, shared)

	families := Merge(Groups([]Section{s.section("")}))
	*families[0].Metric[0].Label[0].Value = "new"
	if got := families[1].Metric[0].Label[0].GetValue(); got != "old" {
		t.Errorf("the other series now has the label value %q", got)
	}
}

// This test uses the package as a program written for release 0.1.0 does.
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
