package doctor

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/pci"
	"gpu-textfile-collector/internal/report/notice"
)

func TestHealthSection(t *testing.T) {
	gpu := health.Subject{Index: "0", Address: "00000000:3B:00.0"}
	hasPorts := func(c *checkup) {
		c.view.Health.Ports = []health.PortStatus{{Active: true, Expected: true}, {Active: true}, {}}
	}
	for name, c := range map[string]struct {
		change       func(*checkup)
		want, absent string
		problems     int
	}{
		"a fit host without RDMA": {func(*checkup) {}, "GPUs with no problem: 1 of 1", "note", 0},
		"the collector is off":    {func(c *checkup) { c.view.Observed.Consulted = nil }, "not judged", "no problem", 0},
		"a problem": {func(c *checkup) {
			c.view.Health.Problems = []health.Problem{{Subject: gpu, Name: "xid", Severity: health.Critical, Action: health.Reset, Advice: "drain\x1b"}}
		}, "fix: reset: drain", "\x1b", 1},
		"a GPU that is down counts under Driver": {func(c *checkup) {
			c.view.Health.Problems = []health.Problem{{Subject: gpu, Name: health.GPUDown, Reason: backend.Lost}}
		}, "see Driver above", "fix:", 0},
		"an ignored problem": {func(c *checkup) { c.view.Health.Ignored = make([]health.Problem, 2) }, "leaves out: 2", "fix:", 0},
		"the fabric manager": {func(c *checkup) { c.view.Observed.FabricManager.PID = 9 }, "runs (PID 9)", "RDMA", 0},
		"RDMA ports":         {hasPorts, "2 of 3 are active, and 1 are expected to be\n  note     nvidia-peermem", "ACS", 0},
		"peermem is loaded": {func(c *checkup) {
			hasPorts(c)
			path := c.Root.Path("sys/module/nvidia_peermem/version")
			must(t, os.MkdirAll(filepath.Dir(path), 0o755))
			must(t, os.WriteFile(path, nil, 0o644))
		}, "RDMA ports", "peermem", 0},
		"a rule's source fails": {func(c *checkup) {
			hasPorts(c)
			c.view.Failures = observed.Failures{{Source: observed.FromRDMA, What: "state of the RDMA ports", Cause: "blocked"}}
			c.notices = notice.Of(c.view, false, nil)
		}, "PROBLEM  no state of the RDMA ports: blocked", "are active", 1},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			view := &fold.View{Observed: &observed.Observation{Consulted: health.Sources()}, Health: health.Verdict{GPUs: []health.GPU{{Subject: gpu}}}}
			run := &checkup{view: view, out: &out}
			run.Root = host.Root(t.TempDir())
			run.DataDir = t.TempDir()
			c.change(run)
			run.checkHealth()
			if got := out.String(); !strings.Contains(got, c.want) || strings.Contains(got, c.absent) || run.problems != c.problems {
				t.Errorf("want %q, no %q and %d problems; got %d:\n%s", c.want, c.absent, c.problems, run.problems, got)
			}
		})
	}
}

func TestPeerSetupIsOnlyAdvice(t *testing.T) {
	var out strings.Builder
	c := checkup{out: &out}
	c.advisePeerSetup(pci.PeerSetup{HasPeerMemory: true})
	if out.Len() > 0 {
		t.Errorf("a good setup gave:\n%s", &out)
	}
	c.advisePeerSetup(pci.PeerSetup{ACSBridges: []string{"0000:3a:00.0"}, TranslatedGPUs: 8})
	for _, want := range []string{"ACS is on at 0000:3a:00.0", "for 8 of the GPUs", "nvidia-peermem"} {
		if !strings.Contains(out.String(), want) || c.problems > 0 {
			t.Errorf("want %q and no problem:\n%s", want, &out)
		}
	}
}
