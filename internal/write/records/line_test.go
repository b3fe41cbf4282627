package records

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/fold/usage"
)

func ms(date string) int64 {
	t, err := time.Parse(time.RFC3339, date)
	if err != nil {
		panic(err)
	}
	return t.UnixMilli()
}

// The fixture is never regenerated: sites keep such files for years.
func TestVersion1(t *testing.T) {
	fixture, err := os.ReadFile("testdata/version1.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	const stream, model = "5f0c2a9e7b13d846", "NVIDIA H100 80GB HBM3"
	card := usage.Device{Host: "node1", GPU: "GPU-11111111-2222-3333-4444-555555555555", Minor: "2", Model: model}
	want := []usage.Record{
		{Stream: stream, Device: card, Entry: usage.Entry{
			Number: 1, Owner: usage.Owner{Kind: "slurm_job", Workload: "4711", User: "alice", Account: "physics"},
			Start: ms("2026-11-01T08:12:30.25Z"), End: ms("2026-11-01T09:00:00Z"),
			Amounts: usage.Amounts{
				Allocated: 2849750 * time.Millisecond, Idle: 40 * time.Second, Time: 2820500 * time.Millisecond,
				Energy: 1692300125, Apportioned: 3100000, Held: 2047500, Metered: true,
				Sampled: 2800 * time.Second, Busy: 2450 * time.Second, Memory: 60 << 30, Xids: 1,
			},
		}},
		{Stream: stream, Device: card, Entry: usage.Entry{
			Number: 2, Owner: usage.Owner{Kind: "none"}, Start: ms("2026-11-01T08:00:00Z"), End: ms("2026-11-01T08:12:30.25Z"),
			Amounts: usage.Amounts{Energy: 52517500, Metered: true},
		}},
		{
			Stream: stream, Open: true,
			Device: usage.Device{Host: "node1", GPU: "GPU-66666666-7777-8888-9999-000000000000", Instance: "7", Minor: "3", Model: model},
			Entry: usage.Entry{
				Number: 3, Owner: usage.Owner{Kind: "pod", Workload: "notebook-0", Namespace: "research"},
				Start: ms("2026-11-01T09:00:00Z"), End: ms("2026-11-01T09:07:00Z"), Amounts: usage.Amounts{Allocated: time.Minute},
			},
		},
	}
	got, _ := readPath(t, "testdata/version1.jsonl")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("read (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(string(fixture), lines(want...)); diff != "" {
		t.Errorf("written (-want +got):\n%s", diff)
	}

	page, err := os.ReadFile("../../../docs/usage-records.md")
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(fixture) {
		var keys map[string]any
		if err := json.Unmarshal(line, &keys); err != nil {
			t.Fatal(err)
		}
		for key := range keys {
			if !bytes.Contains(page, []byte("`"+key+"`")) {
				t.Errorf("the docs do not explain %s", key)
			}
		}
	}
}

func TestLongestNamesFitALine(t *testing.T) {
	name := strings.Repeat("\x01", 1<<20)
	r := record(1, "2026-11-01T08:00:00Z", 5)
	r.Owner, r.Device = usage.Owner{Kind: name, Workload: name, Namespace: name, User: name, Account: name}, usage.Device{Host: name, GPU: name, Instance: name, Minor: name, Model: name}
	if n := len(AppendLine(nil, &r)); n > MaxLine {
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
		if err := json.Unmarshal(AppendString(nil, name), &decoded); err != nil || decoded != string([]rune(name)) {
			t.Fatalf("%q came back as %q, %v", name, decoded, err)
		}
		var p parser
		var first, second usage.Record
		if p.parse(line, &first) != nil || len(line) > maxName {
			return
		}
		written := AppendLine(nil, &first)
		if err := p.parse(written, &second); err != nil || !json.Valid(written) {
			t.Fatalf("%s: %v", written, err)
		}
		if first.Number != second.Number || first.Start != second.Start || first.Allocated != second.Allocated || first.Energy != second.Energy {
			t.Fatalf("%+v came back as %+v", first, second)
		}
	})
}
