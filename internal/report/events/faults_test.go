package events

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

// A card makes the events of one GPU.
type card struct {
	host  string
	index int
}

func (c card) at(seconds int, e health.Event) history.Line {
	e.Time = time.Date(2026, 11, 3, 13, 0, seconds, 0, time.UTC)
	e.Host = c.host
	e.Index = fmt.Sprint(c.index)
	e.Address = fmt.Sprintf("00000000:%02X:00.0", 0x3b+c.index)
	e.UUID = fmt.Sprintf("GPU-%s-%d", c.host, c.index)
	e.Serial = fmt.Sprint("16500000", c.host[len(c.host)-1:], "000", c.index)
	e.Model = "NVIDIA H100 80GB HBM3"
	e.ID = fmt.Sprint(c.index, "/", seconds, "/", e.Xid, e.Problem)
	return history.NewLine(e)
}

func (c card) xid(seconds, code int, class string) history.Line {
	detail := xid.Key{Code: code, Class: class}.Meaning()
	return c.at(seconds, health.Event{Kind: health.LoggedXid, Xid: code, Class: class, Count: 1, Detail: detail})
}

func (c card) start(seconds int, problem string, severity health.Severity) history.Line {
	return c.at(seconds, health.Event{Kind: health.Started, Problem: problem, Severity: severity, Action: health.Inspect, Detail: "as seen"})
}

func end(start history.Line, after time.Duration, why string) history.Line {
	start.ID += "/end"
	start.Kind = health.Ended
	start.Time = start.Time.Add(after)
	start.Detail = why
	return start
}

func terminal(add func(*text.Page)) string {
	page := text.NewPage(text.Screen{Columns: 80})
	add(page)
	return "\n" + page.String()
}

func shown(lines ...history.Line) string {
	return terminal(func(page *text.Page) { AddFaults(page, lines, time.UTC) })
}

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAFallOffTheBusIsOneEntry(t *testing.T) {
	gpu := card{"node1", 2}
	fall := gpu.xid(0, 79, xid.Hardware)
	fall.Line = "NVRM: Xid (PCI:0000:3d:00): 79, pid=4242, name=python3, GPU has fallen off the bus."
	fall.Also = []string{"xid:154"}
	fall.VBIOS = "96.00.74.00.01"
	fall.Driver = "590.48.01"
	fall.Errors = map[string]uint64{"pcie_replays": 12}
	fall.Users = []health.User{{PID: 4242, Program: "python3", Workload: model.Workload{Kind: "slurm_job", Name: "4711", Tenant: model.Tenant{User: "alice"}}}}
	down := gpu.start(8, "gpu_down", health.Critical)
	problem := gpu.start(8, "xid", health.Critical)
	same(t, `
2026-11-03 13:00:00 UTC  Xid 79 (hardware), with Xid 154: the GPU fell off the
    bus
  also:   gpu_down started (critical, inspect): as seen
          xid started (critical, inspect)
  device: GPU 2 (00000000:3D:00.0) of node1, NVIDIA H100 80GB HBM3
          serial 1650000010002, GPU-node1-2
  state:  VBIOS 96.00.74.00.01, driver 590.48.01, pcie_replays=12
  on it:  python3[4242], user alice, slurm_job 4711
  kernel: NVRM: Xid (PCI:0000:3d:00): 79, pid=4242, name=python3, GPU has fallen
          off the bus.
  then:   gpu_down, xid ended at 2026-11-03 14:00:08 UTC: the host restarted
`, shown(fall, down, problem, end(down, time.Hour, "the host restarted"), end(problem, time.Hour, "the host restarted")))
}

func TestAFaultThatEightGPUsShareIsOneEntry(t *testing.T) {
	var starts, ends []history.Line
	for index := range 8 {
		starts = append(starts, card{"node1", index}.start(0, "power_brake", health.Warning))
		ends = append(ends, end(starts[index], time.Minute, ""))
	}
	same(t, `
2026-11-03 13:00:00 UTC  power_brake started (warning, inspect): as seen
  device: 8 devices of node1
          GPU 0 (00000000:3B:00.0), serial 1650000010000
          GPU 1 (00000000:3C:00.0), serial 1650000010001
          GPU 2 (00000000:3D:00.0), serial 1650000010002
          GPU 3 (00000000:3E:00.0), serial 1650000010003
          GPU 4 (00000000:3F:00.0), serial 1650000010004
          GPU 5 (00000000:40:00.0), serial 1650000010005
          GPU 6 (00000000:41:00.0), serial 1650000010006
          GPU 7 (00000000:42:00.0), serial 1650000010007
  then:   power_brake ended at 2026-11-03 13:01:00 UTC
`, shown(slices.Concat(starts, ends)...))
}

func TestSeparateFaultsStayApart(t *testing.T) {
	gpu := card{"node1", 0}
	brake := gpu.start(0, "power_brake", health.Warning)
	for name, lines := range map[string][]history.Line{
		"later":             {gpu.xid(0, 31, xid.Application), gpu.xid(600, 31, xid.Application)},
		"on another host":   {gpu.xid(0, 79, xid.Hardware), card{"node2", 0}.xid(0, 79, xid.Hardware)},
		"on another GPU":    {gpu.xid(0, 79, xid.Hardware), card{"node1", 1}.xid(0, 48, xid.Hardware)},
		"after it was over": {brake, end(brake, 10*time.Second, ""), gpu.start(20, "power_brake", health.Warning)},
	} {
		if got := shown(lines...); strings.Count(got, "\n2026-") != 2 {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestByGPUPutsTheWorstCardFirst(t *testing.T) {
	hot, bad, once := card{"node1", 0}, card{"node2", 3}, card{"node1", 5}
	lines := []history.Line{card{"node3", 0}.xid(0, 31, xid.Application), once.xid(0, 48, xid.Hardware)}
	for day := range 3 {
		lines = append(lines, hot.start(86400*day, "spare_rows_exhausted", health.Warning))
	}
	lines = append(lines, bad.xid(0, 79, xid.Hardware), bad.start(5, "gpu_down", health.Critical), bad.start(3600, "power_brake", health.Warning))
	// The card is moved to another host, and fails there too.
	moved := card{"node4", 1}.xid(86400, 79, xid.Hardware)
	moved.UUID = lines[len(lines)-1].UUID
	moved.Serial = lines[len(lines)-1].Serial
	cards := ByGPU(append(lines, moved))
	same(t, `
HOST   GPU                   SERIAL         CRIT  WARN  FAULTS
node4  1 (00000000:3C:00.0)  1650000020003     2     1  Xid 79 (2)
                                                        power_brake
node1  5 (00000000:40:00.0)  1650000010005     1     0  Xid 48
node1  0 (00000000:3B:00.0)  1650000010000     0     3  spare_rows_exhausted (3)
`, terminal(func(page *text.Page) { AddCards(page, cards, time.UTC) }))
}

func TestAGPUIsFoundByAnyOfItsNames(t *testing.T) {
	gpu := card{"node1", 2}
	lost := gpu.start(8, "gpu_down", health.Critical)
	lost.Index = ""
	lines := []history.Line{gpu.xid(0, 79, xid.Hardware), lost, card{"node1", 3}.xid(0, 31, xid.Application)}
	for _, id := range []string{"2", "gpu-node1-2", "1650000010002", "0000:3d:00.0", "00000000:3D:00.0"} {
		same(t, lines[:2], OfGPUs(lines, []string{id}))
	}
	same(t, 0, len(OfGPUs(lines, []string{"7", ""})))
}

func TestRemoveUsersLeavesTheFaultAndNobodysName(t *testing.T) {
	user := health.User{PID: 4242, Program: "secret", Workload: model.Workload{Kind: "slurm_job", Name: "48", Tenant: model.Tenant{User: "alice"}}}
	for _, c := range []struct {
		line, want string
		users      []health.User
	}{
		{"Xid 48, pid=4242, name=secret, Ch 08, bad", "Xid 48, pid=<removed>, name=<removed>, Ch 08, bad", []health.User{user}},
		{"Xid 48, pid=4242, name=se,cret, an uncorrectable error", "Xid 48, pid=<removed>, name=<removed>, an uncorrectable error", nil},
		{"Xid 48, pid=4242, name=secret", "Xid 48, pid=<removed>, name=<removed>", nil},
		{"of alice, without malice", "of <removed>, without malice", []health.User{user}},
	} {
		lines := []history.Line{{Event: health.Event{Xid: 48, PID: 4242, Line: c.line, Detail: c.line, Users: c.users}}}
		RemoveUsers(lines)
		same(t, health.Event{Xid: 48, Line: c.want, Detail: c.want}, lines[0].Event)
	}
}

func TestJSONEscapesWhatATerminalWouldObey(t *testing.T) {
	var out strings.Builder
	err := WriteJSON(&out, []history.Line{{Event: health.Event{Users: []health.User{{Program: "a\u009b\u202e\x1bé"}}}}})
	if err != nil || !strings.Contains(out.String(), `"a\u009b\u202e\u001bé"`) {
		t.Error(out.String(), err)
	}
}

func TestAProblemThatStartsLateOrAgainStaysWithItsXid(t *testing.T) {
	gpu := card{"node1", 0}
	first := gpu.start(600, "xid", health.Critical)
	got := shown(gpu.xid(0, 48, xid.Hardware), first, end(first, time.Hour, "the host restarted"), gpu.start(4200, "xid", health.Critical))
	same(t, 1, strings.Count(got, "\n2026-"))
	same(t, true, strings.HasSuffix(strings.Join(strings.Fields(got), " "), "the host restarted, and started again at once"))
}
