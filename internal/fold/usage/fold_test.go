package usage

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
)

// A host booted at 08:00, so that second 3,600 starts an hour.
type host struct {
	*testing.T
	State
	step time.Duration // of the date
}

func sec(n int) time.Duration { return time.Duration(n) * time.Second }

func (h *host) cycle(now int, in Input) {
	in.Now, in.Date, in.Host = sec(now), time.Date(2026, 11, 1, 8, 0, now, 0, time.UTC).Add(h.step), "node1"
	before, _ := json.Marshal(h.State)
	next := Fold(h.State, &in)
	if after, _ := json.Marshal(h.State); string(after) != string(before) {
		h.Fatal("Fold changed the old state")
	}
	saved, _ := json.Marshal(next)
	if h.State = (State{}); json.Unmarshal(saved, &h.State) != nil {
		h.Fatal(string(saved))
	}
}

// want compares the records in the order of their numbers, each as its figures that are not 0.
func (h *host) want(want ...string) {
	h.Helper()
	var got []string
	for _, r := range slices.SortedFunc(h.Copies(0), func(a, b Record) int { return int(a.Number) - int(b.Number) }) {
		clock := func(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.TimeOnly) }
		line := fmt.Sprintf("%s-%s %s %s %s %s %s", clock(r.Start), clock(r.End), r.Kind, r.Namespace, r.Workload, r.User, r.Account)
		for i, value := range []float64{r.Allocated.Seconds(), r.Idle.Seconds(), r.Time.Seconds(), float64(r.Energy), float64(r.Held), float64(r.Xids)} {
			if value != 0 {
				line += fmt.Sprintf(" %s=%v", []string{"allocated", "idle", "time", "energy", "held", "xids"}[i], value)
			}
		}
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		h.Errorf("(-want +got):\n%s", diff)
	}
}

func charge(kind, name, user string, from, to int, energy uint64) ledger.Charge {
	return ledger.Charge{
		WorkloadKey: ledger.WorkloadKey{GPU: "GPU-0", Kind: kind, Name: name, TenantKey: ledger.TenantKey{User: user}},
		From:        sec(from), To: sec(to), Time: sec(to - from), Energy: energy,
	}
}

func span(job string, since, from, to int, ended bool) allocation.Span {
	return allocation.Span{
		Holder: allocation.Holder{Kind: "slurm_job", Workload: job, User: "alice", Account: "physics"},
		Device: roster.DeviceID{GPU: "GPU-0"}, Ratio: 1, Since: sec(since), From: sec(from), To: sec(to), Ended: ended,
	}
}

func rise(from, to int, unattributed uint64) []ledger.Rise {
	return []ledger.Rise{{GPU: "GPU-0", From: sec(from), To: sec(to), Unattributed: unattributed}}
}

func charges(c ...ledger.Charge) Input { return Input{Charges: c} }

func TestAnHourEndsARecord(t *testing.T) {
	h := &host{T: t}
	h.cycle(3597, charges(charge("unit", "a", "root", 3587, 3597, 100)))
	h.cycle(3607, charges(charge("unit", "a", "root", 3597, 3607, 1001)))
	h.cycle(3617, charges(charge("unit", "a", "root", 3607, 3617, 100)))
	h.want("08:59:47-09:00:00 unit a root time=13 energy=400", "09:00:00-09:00:17 unit a root time=17 energy=801")
	if len(h.Closed) != 1 || h.Closed[0].Number != 1 {
		t.Errorf("closed: %+v", h.Closed)
	}
}

func TestMeanUtilizationAndPeakMemory(t *testing.T) {
	h := &host{T: t}
	for _, step := range []struct {
		from, to            int
		utilization, memory backend.Reading
	}{{0, 10, backend.Value(1), backend.Value(5)}, {10, 40, backend.Value(0.2), backend.Value(9)}, {40, 90, backend.Reading{}, backend.Value(2)}} {
		c := charge("unit", "a", "", step.from, step.to, 0)
		c.Utilization, c.Memory = step.utilization, step.memory
		h.cycle(step.to, charges(c))
	}
	if want := (Amounts{Time: sec(90), Sampled: sec(40), Busy: sec(16), Memory: 9}); h.Open[0].Amounts != want {
		t.Errorf("%+v", h.Open[0].Amounts)
	}
}

func TestAJobHasOnePayerAndAContainerMany(t *testing.T) {
	h := &host{T: t}
	in := charges(charge("slurm_job", "7", "root", 3580, 3590, 1), charge("slurm_job", "7", "1000", 3590, 3590, 2),
		charge("container", "c", "bob", 3580, 3590, 4), charge("container", "c", "carol", 3580, 3590, 8))
	in.Spans = []allocation.Span{span("7", 3580, 3580, 3590, true)}
	h.cycle(3590, in)
	h.cycle(3610, charges(charge("slurm_job", "7", "root", 3600, 3601, 16)))
	h.want("08:59:40-08:59:50 slurm_job 7 alice physics allocated=10 time=10 energy=3",
		"08:59:40-08:59:50 container c bob time=10 energy=4", "08:59:40-08:59:50 container c carol time=10 energy=8",
		"09:00:00-09:00:01 slurm_job 7 alice physics time=1 energy=16")
}

func TestAPodThatIsNamedLateHasOneRecord(t *testing.T) {
	h := &host{T: t}
	pod := func(namespace, name string, from, to int) []allocation.Span {
		s := span("", 0, from, to, false)
		s.Holder, s.Ratio, s.Idle = allocation.Holder{Kind: "pod", Namespace: namespace, Workload: name, PodUID: "uid"}, 0.25, sec(4)
		return []allocation.Span{s}
	}
	waiting, named := charge("pod", "uid", "", 10, 10, 0), charge("pod", "web", "", 0, 20, 50)
	waiting.Waiting, named.Namespace = true, "shop"
	h.cycle(10, Input{Spans: pod("", "uid", 0, 10), Charges: []ledger.Charge{waiting}})
	h.cycle(20, Input{Spans: pod("shop", "web", 10, 20), Charges: []ledger.Charge{named}})
	h.want("08:00:00-08:00:20 pod shop web allocated=5 idle=2 time=20 energy=50")
}

func TestTheHolderOfAPartitionedCardHasOneRecord(t *testing.T) {
	h := &host{T: t}
	in := charges(charge("slurm_job", "7", "", 0, 10, 5))
	in.Charges[0].Instance, in.Spans = "3", []allocation.Span{span("7", 0, 0, 10, false)}
	h.cycle(10, in)
	h.want("08:00:00-08:00:10 slurm_job 7 alice physics allocated=10 time=10 energy=5")
}

func TestWhoGetsUnattributedEnergy(t *testing.T) {
	part := span("1", 0, 100, 110, false)
	part.Ratio = 0.5
	for name, c := range map[string]struct {
		spans []allocation.Span
		want  string
	}{
		"nobody holds it":                {nil, "none 1000"},
		"one holds it":                   {[]allocation.Span{span("1", 0, 100, 110, false)}, "1 1000"},
		"the counter skipped a cycle":    {[]allocation.Span{span("1", 0, 105, 110, false)}, "1 1000"},
		"one holds a part of it":         {[]allocation.Span{part}, "none 1000"},
		"two hold it":                    {[]allocation.Span{span("1", 0, 100, 110, false), span("2", 0, 100, 110, false)}, "none 1000"},
		"one after another, with a rest": {[]allocation.Span{span("1", 0, 100, 102, true), span("2", 105, 105, 110, false)}, "1 200, 2 500, none 300"},
	} {
		h := &host{T: t}
		h.cycle(110, Input{Spans: c.spans, Rises: rise(100, 110, 1000)})
		var got []string
		for _, d := range h.Open {
			if d.Kind == KindNone {
				got = append(got, fmt.Sprint("none ", d.Energy))
			} else if d.Held > 0 {
				got = append(got, fmt.Sprint(d.Workload, " ", d.Held))
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestAnXidIsCountedOnce(t *testing.T) {
	h := &host{T: t}
	a, b := charge("unit", "a", "", 0, 10, 0), charge("unit", "b", "", 0, 10, 0)
	h.cycle(10, Input{Charges: []ledger.Charge{a, b}, Xids: []Xid{{GPU: "GPU-0", Workload: &b.WorkloadKey, Count: 1}, {GPU: "GPU-0", Count: 2}}})
	h.cycle(20, Input{Spans: []allocation.Span{span("7", 10, 10, 20, false)}, Xids: []Xid{{GPU: "GPU-0", Count: 4}}})
	h.want("08:00:00-08:00:10 unit a time=10", "08:00:00-08:00:10 unit b time=10 xids=1", "08:00:09-08:00:10 none xids=2",
		"08:00:10-08:00:20 slurm_job 7 alice physics allocated=10 xids=4")
}

func TestADateThatStepsLosesNothing(t *testing.T) {
	h := &host{T: t}
	for i, step := range []time.Duration{0, -5 * time.Hour, 24 * time.Hour, 0} {
		h.step = step
		h.cycle(10*i+10, charges(charge("unit", "a", "", 10*i, 10*i+10, 1<<i)))
	}
	h.want("08:00:00-08:00:10 unit a time=10 energy=1", "03:00:10-03:00:20 unit a time=10 energy=2",
		"08:00:20-08:00:30 unit a time=10 energy=4", "08:00:30-08:00:40 unit a time=10 energy=8")
}

func TestTheStateStaysSmall(t *testing.T) {
	h := &host{T: t}
	var many Input
	for i := range 1000 {
		many.Charges = append(many.Charges, charge("container", fmt.Sprint(i), "", 0, 10, 1))
	}
	many.Spans = []allocation.Span{span("7", 0, 0, 10, true)}
	h.cycle(10, many)
	if h.cycle(20, Input{}); len(h.Open) != MaxQuiet || len(h.Closed) != 1001-MaxQuiet {
		t.Errorf("%d open and %d closed", len(h.Open), len(h.Closed))
	}
	if h.cycle(100, Input{}); len(h.Open) != MaxQuiet-1 {
		t.Errorf("%d open after the job has ended", len(h.Open))
	}

	h.Closed = make([]Draft, MaxClosed-5)
	if st := Fold(h.State, &Input{Now: time.Hour}); len(st.Closed) != MaxClosed || st.Dropped != MaxQuiet-6 {
		t.Errorf("%d closed and %d dropped", len(st.Closed), st.Dropped)
	}

	h.State = State{}
	h.cycle(100*86400, Input{Rises: rise(0, 100*86400, 1e12)})
	var sum uint64
	for _, d := range h.Open {
		sum += d.Energy
	}
	if len(h.Open) > 150 || sum != 1e12 {
		t.Errorf("a pause of 100 days: %d records of %d mJ", len(h.Open), sum)
	}
}

func TestAStateThatIsLostGetsNewIds(t *testing.T) {
	first, second := &host{T: t}, &host{T: t}
	first.cycle(10, Input{})
	if second.cycle(20, Input{}); first.Stream == second.Stream {
		t.Error(first.Stream)
	}
}
