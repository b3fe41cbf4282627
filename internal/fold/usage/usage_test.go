package usage

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/model"
)

// A host booted at 08:00, so that second 3,600 starts an hour.
type host struct {
	*testing.T
	State
	name     string
	dateStep time.Duration
}

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

func (h *host) cycle(now int, rows ...*accounting.Row) {
	in := &Input{Now: seconds(now), Date: time.Date(2026, 11, 1, 8, 0, now, 0, time.UTC).Add(h.dateStep), Host: h.name, Rows: rows}
	before, _ := json.Marshal(h.State)
	next := Fold(h.State, in)
	if after, _ := json.Marshal(h.State); !bytes.Equal(before, after) {
		h.Fatal("Fold changed the old state")
	}
	saved, _ := json.Marshal(next)
	h.State = State{}
	if err := json.Unmarshal(saved, &h.State); err != nil {
		h.Fatal(err)
	}
}

// want compares the records in the order of their numbers.
func (h *host) want(want ...string) {
	h.Helper()
	clock := func(ms int64) string { return time.UnixMilli(ms).UTC().Format(time.TimeOnly) }
	var got []string
	for _, r := range slices.SortedFunc(h.Copies(0), func(a, b model.Record) int { return int(a.Number) - int(b.Number) }) {
		line := fmt.Sprintf("%s-%s %s %s %s %v J", clock(r.Start), clock(r.End), r.Device.Host, r.Namespace, r.Name, r.Get(model.EnergyJoules))
		got = append(got, strings.Join(strings.Fields(line), " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		h.Errorf("(-want +got):\n%s", diff)
	}
}

func used(name string, from, to int, joules float64) *accounting.Row {
	entry := accounting.Entry{Interval: model.Interval{From: seconds(from), To: seconds(to)}}
	entry.Set(model.EnergyJoules, joules)
	return &accounting.Row{
		Workload: model.Workload{Kind: model.KindUnit, Name: name},
		Device:   model.DeviceID{GPU: "GPU-0"},
		Entries:  []accounting.Entry{entry},
	}
}

func TestAnHourEndsARecord(t *testing.T) {
	h := &host{T: t}
	h.cycle(3597, used("a", 3587, 3597, 100))
	h.cycle(3607, used("a", 3597, 3607, 1000))
	h.cycle(3617, used("a", 3607, 3617, 100))
	h.want("08:59:47-09:00:00 a 400 J", "09:00:00-09:00:17 a 800 J")
	if len(h.Closed) != 1 || h.Closed[0].Number != 1 {
		t.Errorf("closed: %+v", h.Closed)
	}
}

func TestAPodThatIsNamedLateHasOneRecord(t *testing.T) {
	h := &host{T: t}
	unnamed := used("", 0, 10, 1)
	unnamed.Workload = model.Workload{Kind: model.KindPod, Name: "uid", PodUID: "uid"}
	named := used("", 10, 20, 2)
	named.Workload = model.Workload{Kind: model.KindPod, Name: "web", Tenant: model.Tenant{Namespace: "shop"}, PodUID: "uid"}
	h.cycle(10, unnamed)
	h.cycle(20, named)
	h.want("08:00:00-08:00:20 shop web 3 J")
}

func TestARenamedHostHasItsNewNameAtOnce(t *testing.T) {
	h := &host{T: t, name: "old"}
	h.cycle(10, used("a", 0, 10, 1))
	h.name = "new"
	h.cycle(20, used("a", 10, 20, 2))
	h.want("08:00:00-08:00:10 old a 1 J", "08:00:10-08:00:20 new a 2 J")
}

func TestADateThatStepsLosesNothing(t *testing.T) {
	h := &host{T: t}
	for i, step := range []time.Duration{0, -5 * time.Hour, 24 * time.Hour, 0} {
		h.dateStep = step
		h.cycle(10*i+10, used("a", 10*i, 10*i+10, float64(i+1)))
	}
	h.want("08:00:00-08:00:10 a 1 J", "03:00:10-03:00:20 a 2 J", "08:00:20-08:00:30 a 3 J", "08:00:30-08:00:40 a 4 J")
}

func TestFewRecordsStayOpen(t *testing.T) {
	h := &host{T: t}
	var rows []*accounting.Row
	for i := range 1000 {
		rows = append(rows, used(fmt.Sprint(i), 0, 10, 1))
	}
	rows[0].Ended = true
	h.cycle(10, rows...)
	h.cycle(20)
	if len(h.Open) != MaxQuiet || len(h.Closed) != 1000-MaxQuiet {
		t.Errorf("%d open and %d closed", len(h.Open), len(h.Closed))
	}
	h.cycle(100)
	if len(h.Open) != MaxQuiet-1 {
		t.Errorf("%d open after a job has ended", len(h.Open))
	}
}

func TestDroppedRecordsAreCountedInOneThatStays(t *testing.T) {
	h := &host{T: t}
	h.cycle(10, used("a", 0, 10, 1), used("b", 0, 10, 1), used("c", 0, 10, 1))
	h.Closed = make([]Draft, MaxClosed-1)
	st := h.State
	for _, hours := range []time.Duration{time.Hour, 2 * time.Hour} {
		st = Fold(st, &Input{Now: hours + time.Minute, Date: time.Date(2026, 11, 1, 8, 1, 0, 0, time.UTC).Add(hours)})
	}
	// The first hour's count was itself dropped.
	if len(st.Closed) != MaxClosed || len(st.Open) != 1 || st.Open[0].Amounts.Get(model.DroppedRecords) != 3 {
		t.Errorf("%d closed; open: %+v", len(st.Closed), st.Open)
	}
}

func TestAPauseOfMonthsGivesFewRecords(t *testing.T) {
	h := &host{T: t}
	h.cycle(100*86400, used("a", 0, 100*86400, 1e9))
	var joules float64
	for r := range h.Copies(0) {
		joules += r.Get(model.EnergyJoules)
	}
	if len(h.Open) > 150 || math.Abs(joules-1e9) > 0.001 {
		t.Errorf("%d records of %v J", len(h.Open), joules)
	}
}

func TestAStateThatIsLostGetsNewIDs(t *testing.T) {
	first := &host{T: t}
	first.cycle(10)
	second := &host{T: t}
	second.cycle(20)
	if first.Stream == second.Stream {
		t.Error(first.Stream)
	}
}
