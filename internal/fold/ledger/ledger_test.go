package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// input reads one cycle of one GPU with a 500 W limit: "SECONDS JOULES WORD...". A word is
// "PID" for a listed process with PID MiB, "PID@START" for one that began at that second,
// "PID:SM" for a sample, or a condition.
func input(line string) Input {
	words := strings.Fields(line)
	number := func(s string) int { n, _ := strconv.Atoi(s); return n }
	in := Input{Now: time.Duration(number(words[0])) * time.Second, Visible: map[int]observed.Identity{}}
	dev := backend.Device{Identity: backend.Identity{UUID: "GPU-a"}, ReadAt: in.Now, ProcessStatus: backend.OK, SampleStatus: backend.OK}
	dev.Readings.Set(backend.Energy, backend.Value(1000*float64(number(words[1]))))
	dev.Readings.Set(backend.PowerLimit, backend.Value(500_000))
	for _, word := range words[2:] {
		pid, sm, sampled := strings.Cut(word, ":")
		pid, start, _ := strings.Cut(pid, "@")
		switch {
		case word == "nosamples":
			dev.SampleStatus = backend.Unsupported
		case word == "nolist":
			dev.ProcessStatus = backend.Failed
		case word == "nocounter":
			dev.Readings[backend.Energy] = backend.Reading{Status: backend.Failed}
		case sampled:
			dev.Samples = append(dev.Samples, backend.Sample{PID: number(pid), SM: float64(number(sm))})
		default:
			dev.Processes = append(dev.Processes, backend.Process{PID: number(pid), Memory: backend.Value(float64(number(pid) << 20))})
			in.Visible[number(pid)] = observed.Identity{Visible: true, Start: uint64(time.Duration(number(start)) * time.Second / observed.Tick), User: "u"}
		}
	}
	in.Devices = []backend.Device{dev}
	return in
}

func replay(history string, opt Options) (l Ledger) {
	opt.Account, opt.Retention = true, 5*time.Minute
	for line := range strings.SplitSeq(history, "|") {
		l = Fold(l, input(line), opt)
	}
	return l
}

// summary is "PID=JOULES/APPORTIONED ... rest=UNATTRIBUTED".
func summary(l Ledger) (s string) {
	for _, p := range l.Processes {
		s += fmt.Sprintf("%d=%d/%d ", p.PID, p.Energy/1000, p.Apportioned/1000)
	}
	return s + fmt.Sprint("rest=", l.Meters["GPU-a"].Unattributed/1000)
}

func TestDivision(t *testing.T) {
	for name, c := range map[string]struct{ history, want string }{
		"the first reading credits nothing":  {"10 900 1 1:50", "1=0/0 rest=0"},
		"alone":                              {"10 0 1 | 20 100 1 1:5", "1=100/0 rest=0"},
		"alone, on a card without samples":   {"10 0 1 nosamples | 20 100 1 nosamples", "1=100/0 rest=0"},
		"no process":                         {"10 0 | 20 100", "rest=100"},
		"by utilization":                     {"10 0 1 2 | 20 100 1 2 1:60 2:20", "1=75/75 2=25/25 rest=0"},
		"an idle sharer gets nothing":        {"10 0 1 2 | 20 100 1 2 1:1", "1=100/100 2=0/0 rest=0"},
		"by memory when all are idle":        {"10 0 1 3 | 20 100 1 3", "1=25/25 3=75/75 rest=0"},
		"sharers without samples":            {"10 0 1 2 nosamples | 20 100 1 2 nosamples", "1=0/0 2=0/0 rest=100"},
		"a PID that was never listed":        {"10 0 1 | 20 100 1 1:30 9:70", "1=30/30 rest=70"},
		"one that ended keeps its share":     {"10 0 1 2 | 20 100 1 1:50 2:50", "1=50/50 2=50/50 rest=0"},
		"a new one is capped by its age":     {"10 0 | 20 4000 1@18 1:90", "1=1000/1000 rest=3000"},
		"a reused PID starts from 0":         {"10 0 1 | 20 100 1 | 30 200 1@25 1:90 | 40 207 1@25", "1=7/0 rest=100"},
		"the counter fell":                   {"10 500 1 | 20 40 1 | 30 50 1", "1=10/0 rest=0"},
		"the counter leapt":                  {"10 0 1 | 20 55001 1 | 30 55011 1", "1=10/0 rest=0"},
		"the most that it can rise":          {"10 0 1 | 20 55000 1", "1=55000/0 rest=0"},
		"a failed reading delays the credit": {"10 0 1 | 20 0 1 nocounter | 30 200 1", "1=200/0 rest=0"},
		"a visitor during a failed reading":  {"10 0 1 | 20 0 1 2 nocounter | 30 200 1 1:50 2:50", "1=100/100 2=100/100 rest=0"},
		"a failed list":                      {"10 0 1 | 20 100 1 nolist", "1=0/0 rest=100"},
		"alone over a long interval":         {"10 0 1 | 131 100 1", "1=100/100 rest=0"},
		"shared over a long interval":        {"10 0 1 2 | 131 100 1 2 1:50", "1=0/0 2=0/0 rest=100"},
		"retained to the last second":        {"10 0 1 | 20 100 1 | 30 100 | 329 100", "1=100/0 rest=0"},
		"gone after the retention":           {"10 0 1 | 20 100 1 | 30 100 | 330 100", "rest=0"},
	} {
		if got := summary(replay(c.history, Options{})); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestExcludeCreditsOnlyWhatWasMeasured(t *testing.T) {
	got := summary(replay("10 0 1 | 20 7 1 | 30 107 1 2 1:50 2:50", Options{ExcludeShared: true}))
	if want := "1=7/0 2=0/0 rest=100"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGPUSeconds(t *testing.T) {
	for history, want := range map[string]time.Duration{
		"10 0 1 2 | 20 0 1 2":             10 * time.Second, // once, for two processes
		"10 0 | 20 0 1@17 | 30 0":         3 * time.Second,
		"10 0 | 20 0 1@2":                 10 * time.Second,
		"10 0 1 | 20 0 1 nolist | 30 0 1": 20 * time.Second,
		"10 0 | 500 0 1@20":               0,
	} {
		if l := replay(history, Options{}); l.Workloads[0].Time != want || l.Tenants[0].Time != want {
			t.Errorf("%s: got %v and %v, want %v", history, l.Workloads[0].Time, l.Tenants[0].Time, want)
		}
	}
}

func TestBoundsHoldAndLoseNoJoule(t *testing.T) {
	const count, cycles = MaxTracked + 10, 3
	var l Ledger
	for cycle := range cycles {
		in := input(fmt.Sprint(10+10*cycle, " ", 50000*cycle))
		for pid := cycle * count; pid < (cycle+1)*count; pid++ {
			dev := &in.Devices[0]
			dev.Processes, dev.Samples = append(dev.Processes, backend.Process{PID: pid}), append(dev.Samples, backend.Sample{PID: pid, SM: 1})
			in.Visible[pid] = observed.Identity{Visible: true, User: strconv.Itoa(pid)}
		}
		l = Fold(l, in, Options{Account: true, Retention: time.Hour})
		if cycle == 0 {
			if kept, dropped := l.Series(); len(kept) != MaxSeries || dropped != count-MaxSeries {
				t.Errorf("%d series and %d dropped", len(kept), dropped)
			}
		}
	}
	if len(l.Processes) > MaxTracked || len(l.Workloads) > MaxTracked+MaxEndedWorkloads || len(l.Tenants) != MaxTenants {
		t.Errorf("%d processes, %d workloads, %d tenants", len(l.Processes), len(l.Workloads), len(l.Tenants))
	}
	total := l.Meters["GPU-a"].Unattributed
	for _, tenant := range l.Tenants {
		total += tenant.Energy
	}
	other := slices.IndexFunc(l.Tenants, func(t Tenant) bool { return t.User == OtherTenants })
	if total != 50000_000*(cycles-1) || other < 0 || l.Tenants[other].Energy == 0 {
		t.Errorf("the tenants and the rest have %d mJ; the overflow tenant is at %d", total, other)
	}
}
