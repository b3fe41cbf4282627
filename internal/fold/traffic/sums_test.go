package traffic

import (
	"encoding/json"
	"testing"

	"gpu-textfile-collector/backend"
)

func TestSumsAddUpEachLinksIncreases(t *testing.T) {
	link := func(replays float64) backend.Link { return backend.Link{Replays: backend.Value(replays)} }
	down := backend.Link{Up: backend.Value(0)}
	failed := backend.Link{Replays: backend.Reading{Status: backend.Failed}}

	var sums Sums
	for _, step := range []struct {
		what   string
		links  []backend.Link
		lost   bool
		status backend.Status
		total  float64
	}{
		{what: "at first it is the plain sum", links: []backend.Link{link(100), link(1000)}, status: backend.OK, total: 1100},
		{what: "both rise", links: []backend.Link{link(110), link(1001)}, status: backend.OK, total: 1111},
		{what: "a link goes down", links: []backend.Link{link(120), down}, status: backend.OK, total: 1121},
		{what: "it returns with its old count", links: []backend.Link{link(120), link(1003)}, status: backend.OK, total: 1123},
		{what: "one read fails", links: []backend.Link{link(130), failed}, status: backend.Failed, total: 1123},
		{what: "the next read catches up", links: []backend.Link{link(140), link(1003)}, status: backend.OK, total: 1143},
		{what: "the GPU is lost", lost: true, status: backend.NotRead, total: 1143},
		{what: "its links are not read", status: backend.Unsupported, total: 1143},
		{what: "one link starts again from 0", links: []backend.Link{link(140), link(5)}, status: backend.OK, total: 1148},
	} {
		var saved Sums
		data, err := json.Marshal(sums)
		if err != nil || json.Unmarshal(data, &saved) != nil {
			t.Fatalf("%s: cannot save or load %s: %v", step.what, data, err)
		}
		dev := backend.Device{Identity: backend.Identity{UUID: "GPU-a"}, Links: step.links}
		if step.lost {
			dev.Fault = &backend.Fault{}
		}
		sums = FoldSums(saved, []backend.Device{dev})
		want := backend.Reading{Status: step.status, Value: step.total}
		if got := sums["GPU-a"].Replays.Reading(); got != want {
			t.Errorf("%s: got %v, want %v", step.what, got, want)
		}
	}
}
