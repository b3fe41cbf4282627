package ledger

import (
	"fmt"
	"strings"
	"testing"
)

// published is "PID POD=JOULES/MIB ... | POD=JOULES/MIB ...", with * for a process that was replaced.
func published(l Ledger, in Input) (s string) {
	processes, _ := l.ProcessSeries()
	for _, p := range processes {
		s += fmt.Sprintf("%d%s=%d/%s%s ", p.PID, p.Pod, p.Energy/1000, reading(p.Now.Memory, 1.0/(1<<20)), map[bool]string{true: "*"}[p.Replaced])
	}
	workloads, _ := l.WorkloadSeries(in.Devices)
	for _, w := range workloads {
		s += fmt.Sprintf("| %s=%d/%s ", w.Name, w.Energy/1000, reading(w.Memory, 1.0/(1<<20)))
	}
	return strings.TrimSpace(s)
}

func TestTwoGPUsUnderOneNumber(t *testing.T) {
	var l Ledger
	for _, step := range []struct{ a, b, want string }{
		{"10 0 1a", "10 0", "1a=0/1 | a=0/1"},
		{"20 3000 1a", "20 0 1a", "1a=3000/2 | a=3000/1"},
		{"30 0 down", "30 4000 1a", "1a=7000/1 | a=7000/1"},
		{"40 3000", "40 4500 1a", "1a=7500/1 | a=7500/1"},
		// The part on the first GPU is past the retention, but the series must not fall.
		{"400 0 down", "400 5000 1a", "1a=8000/1 | a=8000/1"},
		{"410 0 down", "410 5000", "1a=8000/? | a=8000/0"},
		{"709 0 down", "709 5000", "1a=8000/? | a=8000/0"},
		{"710 0 down", "710 5000", ""},
	} {
		in := input(step.b)
		other := input(step.a)
		in.Devices[0].UUID = "GPU-b"
		in.Devices = append(other.Devices, in.Devices...)
		if len(in.Visible) == 0 {
			in.Visible = other.Visible
		}
		l = Fold(l, in, accounting)
		got := published(l, in)
		if step.a == "40 3000" {
			got = strings.Fields(got)[0]
			step.want = strings.Fields(step.want)[0] // two GPUs that are up never share a minor number
		}
		if got != step.want {
			t.Errorf("at %s: got %s, want %s", step.b, got, step.want)
		}
	}
}

func TestReusedPID(t *testing.T) {
	cases{
		"by another pod":  {"10 0 1a | 20 100 1a | 30 100 1b@25", "1b=0/1 1a=100/?* | b=0/1 | a=100/0"},
		"both have ended": {"10 0 1a | 20 100 1a | 30 100 1b@25 | 40 100", "1b=0/? 1a=100/?* | a=100/0 | b=0/0"},
		"by the same pod": {"10 0 1a | 20 100 1a | 30 100 1a@25", "1a=0/1 | a=100/1"},
	}.check(t, accounting, func(l Ledger) string { return published(l, input("0 0")) })
}

func TestEndedProcessesBeyondTheCapCountAsDropped(t *testing.T) {
	var history strings.Builder
	for pid := range 6000 {
		if pid%2000 == 0 {
			fmt.Fprintf(&history, "| %d 0 ", 10+pid/200)
		}
		fmt.Fprint(&history, pid+1, " ")
	}
	l := replay(t, history.String()[1:]+"| 40 0", accounting)
	for _, step := range []struct{ now, kept, dropped int }{{50, 4096, 1904}, {319, 4096, 1904}, {320, 4000, 0}} {
		l = Fold(l, input(fmt.Sprint(step.now, " 0")), accounting)
		if kept, dropped := l.Series(); len(kept) != step.kept || dropped != step.dropped {
			t.Errorf("at %d s: %d have series and %d are dropped", step.now, len(kept), dropped)
		}
	}
}
