package usage

import (
	"fmt"
	"maps"
	"regexp"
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

const eightOClock = "2026-11-01T08:00:00Z"

func job(id, user, account string) model.Workload {
	return model.Workload{Kind: model.KindSlurmJob, Name: id, Tenant: model.Tenant{User: user, Account: account}}
}

// gpuHour returns a record with today's names. Its minor number differs from its index.
func gpuHour(start, host string, index int, w model.Workload, f figures) model.Record {
	r := hourOf(start, host, fmt.Sprint(7-index), w, f)
	r.Device.Index = fmt.Sprint(index)
	r.Device.PCIBusID = fmt.Sprintf("00000000:%02X:00.0", 0x3b+index)
	return r
}

// training returns the figures of a healthy hour on a whole GPU, with some changes.
func training(changes figures) figures {
	f := figures{
		model.AllocatedSeconds: 3600, model.BilledSeconds: 3600, model.GPUSeconds: 3600, model.SampledSeconds: 3600,
		model.Utilization: 0.9 * 3600, model.EnergyJoules: kWh / 2, model.MemoryPeak: 60 << 30, model.MemoryTotal: 80 << 30,
		model.ThrottledSeconds: 0, model.StalledSeconds: 0, model.TemperaturePeak: 61,
	}
	maps.Copy(f, changes)
	return f
}

// eventOn returns an event of a record's GPU, some minutes after the record's start.
func eventOn(r model.Record, minutes float64, e health.Event) history.Line {
	e.Time = time.UnixMilli(r.Start).Add(time.Duration(minutes * float64(time.Minute)))
	e.Host = r.Device.Host
	if e.ID == "" {
		e.ID = fmt.Sprint(e.Time, e.Xid, e.Problem)
	}
	if e.Adapter == "" {
		e.UUID = r.Device.GPU
		e.Address = r.Device.PCIBusID
	}
	return history.NewLine(e)
}

func logged(code int, class string, users ...health.User) health.Event {
	e := health.Event{Kind: health.LoggedXid, Xid: code, Class: class, Count: 1, Users: users, Detail: xid.Key{Code: code, Class: class}.Meaning()}
	if len(users) > 0 {
		e.PID = users[0].PID
	}
	return e
}

func started(problem string, severity health.Severity, detail string) health.Event {
	return health.Event{ID: problem, Kind: health.Started, Problem: problem, Severity: severity, Detail: detail}
}

func ended(problem string) health.Event {
	return health.Event{ID: problem + "/end", Kind: health.Ended, Problem: problem}
}

func findings(t *testing.T, events []history.Line, all ...model.Record) string {
	t.Helper()
	bill := billOf(t, "UTC", Flags{Filter: workload("7")}, all...)
	bill.Events = events
	return strings.Join(bill.Summaries()[0].Findings, "\n")
}

func TestSummaryOfAJobOnFourHostsFitsATerminal(t *testing.T) {
	w := job("7", "alice", "physics")
	var all []model.Record
	for n := range 8 {
		f := training(figures{model.StalledSeconds: 900})
		if n == 3 {
			f[model.ThrottledSeconds] = 1800
			f[model.TemperaturePeak] = 91
		}
		all = append(all, gpuHour(eightOClock, fmt.Sprint("node", 1+n/2), n%2, w, f))
	}
	all[4].Set(model.Xids, 1)
	bill := billOf(t, "UTC", Flags{Filter: workload("7"), PricesGPUHour: []string{"2"}}, all...)
	bill.Events = []history.Line{
		eventOn(all[3], 5, started("thermal_slowdown", health.Warning, "91 °C")),
		eventOn(all[4], 45, logged(79, xid.Hardware)),
		eventOn(all[4], 45.2, started("gpu_down", health.Critical, "it fell off the bus")),
	}

	var out strings.Builder
	if err := bill.Print(&out, Text, text.Screen{Columns: 80}); err != nil {
		t.Fatal(err)
	}
	const want = `GPU usage of slurm_job 7, user alice, account physics
From 2026-11-01 08:00:00 UTC until 2026-11-01 09:00:00 UTC (1h0m0s)
On 8 x H100

HOST   GPU                   GPU TIME  IDLE  THROTTLED  UTIL  PEAK MEMORY    KWH
node1  0 (00000000:3B:00.0)    1h0m0s    0%         0s   90%     60.0 GiB  0.500
node1  1 (00000000:3C:00.0)    1h0m0s    0%         0s   90%     60.0 GiB  0.500
node2  0 (00000000:3B:00.0)    1h0m0s    0%         0s   90%     60.0 GiB  0.500
node2  1 (00000000:3C:00.0)    1h0m0s    0%      30m0s   90%     60.0 GiB  0.500
node3  0 (00000000:3B:00.0)    1h0m0s    0%         0s   90%     60.0 GiB  0.500
node3  1 (00000000:3C:00.0)    1h0m0s    0%         0s   90%     60.0 GiB  0.500
node4  0 (00000000:3B:00.0)    1h0m0s    0%         0s   90%     60.0 GiB  0.500
node4  1 (00000000:3C:00.0)    1h0m0s    0%         0s   90%     60.0 GiB  0.500
total                          8h0m0s    0%      30m0s   90%     60.0 GiB  4.000

GPU 0 (00000000:3B:00.0) of node3 had Xid 79 at 2026-11-01 08:45:00 UTC: the GPU
    fell off the bus. That is the hardware's fault, not your program's. Tell the
    administrators, and run the job again from a checkpoint before that time.
All 8 GPUs were probably stalled for 15m0s (25% of the time): busy, but moving
    no data and drawing little power. A job looks like that while it waits for a
    rank that has hung or died. Look for the first error in the log of each
    rank, and set a timeout for collectives.
GPU 1 (00000000:3C:00.0) of node2 was throttled for 30m0s (50% of the time) by
    heat, and reached 91 °C. One slow GPU holds up the others. This is not your
    program's fault: tell the administrators.
Cost: 16.00
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestWhyAJobDied(t *testing.T) {
	w := job("7", "alice", "")
	own := health.User{PID: 1, Workload: w}
	neighbour := health.User{PID: 2, Workload: job("8", "bob", "")}
	r := gpuHour(eightOClock, "node1", 2, w, training(nil))
	otherGPU := gpuHour(eightOClock, "node1", 3, w, nil)
	otherHost := gpuHour(eightOClock, "node2", 2, w, nil)
	portDown := started("rdma_port_down", health.Critical, "port 1 is down")
	portDown.Adapter = "mlx5_0"
	portDown.Address = "00000000:1A:00.0"
	repair := started("repair_pending", health.Warning, "a repair waits for a reset")

	const gpu = "GPU 2 (00000000:3D:00.0) of node1 "
	for name, c := range map[string]struct {
		events []history.Line
		want   []string
	}{
		"a bad address": {
			[]history.Line{eventOn(r, 30, logged(31, xid.Application, own))},
			[]string{gpu + "had Xid 31 at 2026-11-01 08:30:00 UTC", "your program's fault, not the hardware's"},
		},
		"bad memory, met by a neighbour": {
			[]history.Line{eventOn(r, 30, logged(48, xid.Hardware, neighbour, own))},
			[]string{gpu + "had Xid 48 at 2026-11-01 08:30:00 UTC", "the hardware's fault"},
		},
		"a fall off the bus, just after the last record": {
			[]history.Line{eventOn(r, 60.1, logged(79, xid.Hardware, own))},
			[]string{gpu + "had Xid 79 at 2026-11-01 09:00:06 UTC", "the hardware's fault"},
		},
		"repeats": {
			[]history.Line{eventOn(r, 10, logged(31, xid.Application, own)), eventOn(r, 20, logged(31, xid.Application, own))},
			[]string{"Xid 31, 2 times, first at 2026-11-01 08:10:00 UTC and last at 2026-11-01 08:20:00 UTC"},
		},
		"a port of its host": {
			[]history.Line{eventOn(r, 30, portDown)},
			[]string{"The adapter mlx5_0 (00000000:1A:00.0) of node1 had", "rdma_port_down", "not your program's fault"},
		},
		"a problem from before": {
			[]history.Line{eventOn(r, -600, repair)},
			[]string{gpu + "had", "repair_pending", "2026-10-31 22:00:00 UTC"},
		},
		"a problem that ended before": {events: []history.Line{eventOn(r, -600, repair), eventOn(r, -5, ended("repair_pending"))}},
		"a neighbour's bad address":   {events: []history.Line{eventOn(r, 30, logged(31, xid.Application, neighbour, own))}},
		"the next job's fault":        {events: []history.Line{eventOn(r, 61, logged(48, xid.Hardware, neighbour))}},
		"another GPU":                 {events: []history.Line{eventOn(otherGPU, 30, logged(79, xid.Hardware))}},
		"another host's port":         {events: []history.Line{eventOn(otherHost, 30, portDown)}},
	} {
		got := findings(t, c.events, r)
		if c.want == nil {
			c.want = []string{"No throttling and no Xid was seen."}
		}
		for _, part := range c.want {
			if !strings.Contains(got, part) || strings.Contains(got, "\n") || strings.Contains(got, "bob") {
				t.Errorf("%s: want one finding with %q, got:\n%s", name, part, got)
			}
		}
	}
}

func TestWhyAJobWasSlow(t *testing.T) {
	const fine = "No throttling and no Xid was seen."
	for name, c := range map[string]struct {
		changes figures
		want    string
	}{
		"healthy":             {nil, fine},
		"throttled":           {figures{model.ThrottledSeconds: 2400}, "was throttled for 40m0s (67% of the time), and reached 61 °C. This is not your program's fault: tell the administrators."},
		"hardly throttled":    {figures{model.ThrottledSeconds: 10}, ""},
		"stalled":             {figures{model.StalledSeconds: 1800}, "set a timeout for collectives."},
		"waiting for data":    {figures{model.Utilization: 360}, "try more loader workers or larger batches."},
		"a card too large":    {figures{model.Utilization: 360, model.MemoryPeak: 2 << 30}, "memory peaked at 2.0 GiB of 80 GiB. Ask for a smaller GPU, a MIG instance or a share."},
		"small but busy":      {figures{model.MemoryPeak: 2 << 30}, fine},
		"a quarter of a card": {figures{model.Utilization: 360, model.AllocatedSeconds: 900}, fine},
		"left open":           {figures{model.IdleSeconds: 3000}, "end a session when you leave it."},
	} {
		got := findings(t, nil, gpuHour(eightOClock, "node1", 0, job("7", "alice", ""), training(c.changes)))
		if !strings.HasSuffix(got, c.want) || (c.want == "" && got != "") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

func TestWithoutTheKernelLogXidsAreUnknown(t *testing.T) {
	bill := billOf(t, "UTC", Flags{Filter: workload("7")}, gpuHour(eightOClock, "node1", 0, job("7", "alice", ""), training(nil)))
	bill.XidsUnknown = true
	same(t, "the CSV", ",7", cells(t, bill, "xids", "workload"))
	_, end, _ := strings.Cut(printed(bill, Text), "PEAK MEMORY")
	same(t, "the text", `    KWH
node1  0 (00000000:3B:00.0)    1h0m0s    0%   90%     60.0 GiB  0.500

No throttling was seen.
Xids are unknown, because the kernel log could not be read.
`, end)
}

func TestAnOlderRecordDoesNotVouchForTheClocks(t *testing.T) {
	r := site()[0]
	r.Name = "7"
	if got := findings(t, nil, r); got != "" {
		t.Error(got)
	}
}

func TestAnUnprofiledMIGInstanceHasUnknownsAndAGuess(t *testing.T) {
	r := gpuHour(eightOClock, "node1", 0, job("7", "alice", ""), figures{
		model.AllocatedSeconds: 1543, model.BilledSeconds: 1543, model.GPUSeconds: 1543, model.EnergyJoules: kWh, model.ApportionedJoules: kWh,
	})
	r.Device.Instance = "2"
	r.Device.MIGProfile = "3g.40gb"
	summary := strings.Join(strings.Fields(show(t, Text, Flags{Filter: workload("7")}, r)), " ")
	for _, part := range []string{"On 1 x H100 3g.40gb", "node1 0 (00000000:3B:00.0) MIG 2 25m43s - - - 1.000", "The energy is a guess", "--collector.profiling"} {
		if !strings.Contains(summary, part) {
			t.Errorf("%q is not in: %s", part, summary)
		}
	}

	r.Set(model.SampledSeconds, 1543)
	r.Set(model.Utilization, 1000)
	if got := findings(t, nil, r); got != "" {
		t.Errorf("with profiling: %s", got)
	}
}

func TestAnIDThatIsUsedAgainHasTwoSummaries(t *testing.T) {
	inCluster := func(w model.Workload, cluster string) model.Workload {
		w.Cluster = cluster
		return w
	}
	for want, second := range map[string]model.Workload{
		"slurm_job 7, user alice, cluster north; slurm_job 7, user bob, cluster north":   inCluster(job("7", "bob", ""), "north"),
		"slurm_job 7, user alice, cluster north; slurm_job 7, user alice, cluster south": inCluster(job("7", "alice", ""), "south"),
		// As on a host that is not upgraded yet.
		"slurm_job 7, user alice, cluster north": job("7", "alice", ""),
	} {
		bill := billOf(t, "UTC", Flags{Filter: workload("7")},
			gpuHour(eightOClock, "a", 0, inCluster(job("7", "alice", ""), "north"), training(nil)),
			gpuHour(eightOClock, "b", 0, second, training(nil)))
		var titles []string
		for _, s := range bill.Summaries() {
			titles = append(titles, s.Title)
		}
		if got := strings.Join(titles, "; "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEachHostsXidHidesTheProblemThatItStarts(t *testing.T) {
	w := job("7", "alice", "")
	a := gpuHour(eightOClock, "a", 0, w, training(nil))
	b := gpuHour(eightOClock, "b", 0, w, training(nil))
	c := gpuHour(eightOClock, "c", 0, w, training(nil))
	problem := started("xid", health.Critical, "the kernel log has an Xid")
	got := findings(t, []history.Line{
		eventOn(c, -90, logged(48, xid.Hardware)), eventOn(c, -90, problem),
		eventOn(a, 10, logged(48, xid.Hardware)), eventOn(a, 15, problem),
		eventOn(b, 20, logged(79, xid.Hardware)), eventOn(b, 20, problem),
	}, a, b, c)
	want := []string{"c had a problem", "a had Xid 48", "b had Xid 79"}
	same(t, got, fmt.Sprint(want), fmt.Sprint(regexp.MustCompile(`\w+ had \w+ \w+`).FindAllString(got, -1)))
}

func TestSeveralGPUsAreNamedBriefly(t *testing.T) {
	for unused, want := range map[int]string{3: "GPUs 0, 1 of node0 and GPU 0 of node1", 9: "9 GPUs of 5 hosts", 12: "All 12 GPUs"} {
		var all []model.Record
		for n := range 12 {
			f := training(nil)
			if n < unused {
				f = figures{model.AllocatedSeconds: 3600, model.BilledSeconds: 3600, model.IdleSeconds: 3600}
			}
			all = append(all, gpuHour(eightOClock, fmt.Sprint("node", n/2), n%2, job("7", "alice", ""), f))
		}
		if got := findings(t, nil, all...); !strings.Contains(got, want+" were never used") {
			t.Errorf("%d: %s", unused, got)
		}
	}
}
