package records_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/write/records"
	"gpu-textfile-collector/internal/write/records/recordstest"

	"github.com/google/go-cmp/cmp"
)

// The fixture is never regenerated: sites keep such files for years.
func TestVersion1(t *testing.T) {
	fixture, err := os.ReadFile("testdata/version1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	const stream, h100 = "5f0c2a9e7b13d846", "NVIDIA H100 80GB HBM3"
	card := model.Device{Host: "node1", DeviceID: model.DeviceID{GPU: "GPU-11111111-2222-3333-4444-555555555555"}, Minor: "2", Model: h100}
	instance := model.Device{Host: "node1", DeviceID: model.DeviceID{GPU: "GPU-66666666-7777-8888-9999-000000000000", Instance: "7"}, Minor: "3", Model: h100}
	want := []model.Record{
		{
			Stream: stream, Number: 1, Device: card, Start: recordstest.Millis("2026-11-01T08:12:30.25Z"), End: recordstest.Millis("2026-11-01T09:00:00Z"),
			Workload: model.Workload{Kind: "slurm_job", Name: "4711", Tenant: model.Tenant{User: "alice", Account: "physics"}},
			Amounts: recordstest.Amounts(recordstest.Figures{
				model.AllocatedSeconds: 2849.75, model.IdleSeconds: 40, model.GPUSeconds: 2820.5,
				model.EnergyJoules: 1692300.125, model.ApportionedJoules: 3100, model.HeldJoules: 2047.5,
				model.SampledSeconds: 2800, model.Utilization: 2450, model.MemoryPeak: 60 << 30, model.Xids: 1,
			}),
		},
		{
			Stream: stream, Number: 2, Device: card, Start: recordstest.Millis("2026-11-01T08:00:00Z"), End: recordstest.Millis("2026-11-01T08:12:30.25Z"),
			Workload: model.Workload{Kind: "none"}, Amounts: recordstest.Amounts(recordstest.Figures{model.EnergyJoules: 52517.5}),
		},
		{
			Stream: stream, Number: 3, Open: true, Device: instance, Start: recordstest.Millis("2026-11-01T09:00:00Z"), End: recordstest.Millis("2026-11-01T09:07:00Z"),
			Workload: model.Workload{Kind: "pod", Name: "notebook-0", Tenant: model.Tenant{Namespace: "research"}},
			Amounts:  recordstest.Amounts(recordstest.Figures{model.AllocatedSeconds: 60}),
		},
	}
	got, _ := readPath(t, "testdata/version1.jsonl")
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(model.Amounts{})); diff != "" {
		t.Errorf("read (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(string(fixture), recordstest.Lines(want...)); diff != "" {
		t.Errorf("written (-want +got):\n%s", diff)
	}
}

func TestLongestNamesFitALine(t *testing.T) {
	name := strings.Repeat("\x01", 1<<20)
	r := recordstest.Record(1, "2026-11-01T08:00:00Z", 5)
	r.Stream = name
	for _, label := range model.Labels {
		*label.In(&r) = name
	}
	for c := range model.NumColumns {
		r.Set(c, 1e15)
	}
	if n := len(records.AppendLine(nil, &r)); n > records.MaxLine {
		t.Errorf("a line of %d bytes", n)
	}
}

func FuzzLine(f *testing.F) {
	fixture, _ := os.ReadFile("testdata/version1.jsonl")
	for line := range bytes.Lines(fixture) {
		f.Add(line, "a\"\\\x1b\u009b\u202e\U000e0001é")
	}
	f.Fuzz(func(t *testing.T, line []byte, name string) {
		var decoded string
		if err := json.Unmarshal(records.AppendString(nil, name), &decoded); err != nil || decoded != string([]rune(name)) {
			t.Fatalf("%q came back as %q, %v", name, decoded, err)
		}
		p := records.NewParser()
		var first, second model.Record
		if p.Parse(line, &first) != nil || len(line) > 1024 {
			return
		}
		written := records.AppendLine(nil, &first)
		if err := p.Parse(written, &second); err != nil || !json.Valid(written) {
			t.Fatalf("%s: %v", written, err)
		}
		if first.Number != second.Number || first.Start != second.Start || !bytes.Equal(written, records.AppendLine(nil, &second)) {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}
