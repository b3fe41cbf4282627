package check

import (
	"strings"
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
)

func TestStatusAndSummary(t *testing.T) {
	gpu := health.GPU{Subject: health.Subject{Index: "0"}}
	unread := health.GPU{Subject: health.Subject{Index: "1"}, Unknown: true}
	xid := health.Problem{Subject: gpu.Subject, Name: "xid", Severity: health.Critical, Action: health.Reset, Detail: "a|b\x1b[2J"}
	brake := health.Problem{Subject: gpu.Subject, Name: "power_brake", Severity: health.Warning, Action: health.Inspect}
	down := health.Problem{Name: health.DriverDown, Severity: health.Critical, Action: health.Inspect, Reason: backend.Timeout}
	forbidden := down
	forbidden.Reason = backend.Forbidden
	with := func(problems ...health.Problem) health.Verdict {
		return health.Verdict{GPUs: []health.GPU{gpu}, Problems: problems}
	}
	ignoring := func(ignored health.Problem, problems ...health.Problem) health.Verdict {
		return health.Verdict{GPUs: []health.GPU{gpu}, Problems: problems, Ignored: []health.Problem{ignored}}
	}
	lost := health.Problem{Subject: unread.Subject, Name: health.GPUDown, Severity: health.Critical, Action: health.Reboot}
	for _, c := range []struct {
		verdict health.Verdict
		options Options
		status  Status
		starts  string
		lines   int
	}{
		{with(), Options{}, 0, "OK: 1 GPU is fit for work\n", 1},
		{with(brake), Options{}, 1, "WARNING: GPU 0 power_brake (inspect)\n", 2},
		{with(xid, brake), Options{}, 2, "CRITICAL: GPU 0 xid (reset), GPU 0 power_brake (inspect)\n", 3},
		{with(xid, brake), Options{CriticalOnly: true}, 2, "CRITICAL: GPU 0 xid (reset)\n", 2},
		{ignoring(xid, brake), Options{}, 1, "WARNING", 2},
		{ignoring(xid, brake), Options{CriticalOnly: true}, 0, "OK: 1 GPU is fit for work (problems ignored: 2)", 1},
		{with(down), Options{}, 2, "CRITICAL: host driver_down", 2},
		{ignoring(down), Options{}, 3, "UNKNOWN", 1},
		{health.Verdict{GPUs: []health.GPU{gpu, unread}, Ignored: []health.Problem{lost}}, Options{}, 0, "OK: 1 GPU is fit for work (problems ignored: 1)", 1},
		{health.Verdict{GPUs: []health.GPU{gpu}, Undecided: []string{"a port cannot be read"}}, Options{}, 3, "UNKNOWN: a port cannot be read", 1},
		{with(down), Options{SlowDriver: true}, 3, "UNKNOWN: the driver starts too slowly", 1},
		{with(xid, down), Options{SlowDriver: true}, 2, "CRITICAL: GPU 0 xid", 2},
		{with(forbidden), Options{}, 3, "UNKNOWN", 1},
		{with(forbidden, xid), Options{}, 2, "CRITICAL: GPU 0 xid (reset). Not seen: ", 2},
		{health.Verdict{}, Options{}, 3, "UNKNOWN: the driver counts no GPU", 1},
		{health.Verdict{GivenAway: 2}, Options{}, 0, "OK: 0 GPUs are fit for work; another driver has 2 more", 1},
		{health.Verdict{GPUs: []health.GPU{gpu, unread}}, Options{}, 3, "UNKNOWN: GPU 1 gave no reading", 1},
		{health.Verdict{GPUs: []health.GPU{gpu, unread}, Confined: true, Unseen: []string{"the rest"}}, Options{}, 0, "OK: 1 GPU is fit for work. Not seen: the rest\n", 1},
		{health.Verdict{GPUs: []health.GPU{unread}, Confined: true}, Options{}, 3, "UNKNOWN", 1},
	} {
		var out strings.Builder
		r := Of(&c.verdict, c.options)
		err := r.WriteText(&out)
		if got := out.String(); err != nil || r.Status != c.status || !strings.HasPrefix(got, c.starts) || strings.Count(got, "\n") != c.lines || strings.ContainsAny(got, "|\x1b") {
			t.Errorf("want %d, %q and %d lines; got %d:\n%s", c.status, c.starts, c.lines, r.Status, got)
		}
	}
}
