package ledger

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
)

// totals is "WORKLOAD=JOULES/SECONDS ... NAMESPACE.USER=JOULES/SECONDS ...".
func totals(l Ledger) (s string) {
	show := func(t Totals) string { return fmt.Sprintf("%d/%.4g ", t.Energy/1000, t.Time.Seconds()) }
	for _, w := range l.Workloads {
		if w.Waiting {
			s += w.Name + "=waiting "
		} else {
			s += w.Name + "=" + show(w.Totals)
		}
	}
	for _, t := range l.Tenants {
		s += t.Namespace + "." + t.User + "=" + show(t.Totals)
	}
	return s
}

func TestGPUSeconds(t *testing.T) {
	cases{
		"once for two processes":          {"10 0 1a 2a | 20 0 1a 2a", "a=0/10 ns.u=0/10"},
		"once for a tenant's two pods":    {"10 0 1a 2b | 20 0 1a 2b", "a=0/10 b=0/10 ns.u=0/10"},
		"from its start":                  {"10 0 | 20 0 1a@17", "a=0/3 ns.u=0/3"},
		"not before the last list":        {"10 0 | 20 0 1a@2", "a=0/10 ns.u=0/10"},
		"to the middle, once":             {"10 0 | 20 0 1a@17 | 30 0 | 40 0", "a=0/8 ns.u=0/8"},
		"one ends, the next begins":       {"10 0 1a | 20 0 2a@18", "a=0/7 ns.u=0/7"},
		"and they overlap":                {"10 0 1a | 20 0 2a@12", "a=0/10 ns.u=0/10"},
		"a job lasts to its epilog":       {"10 0 | 13 0 1@10,job | 16 0 epilog", "42=0/6 .u=0/6"},
		"not to that of another":          {"10 0 1a | 16 0 epilog", "a=0/3 ns.u=0/3"},
		"across a failed list":            {"10 0 1a | 20 0 1a nolist | 30 0 1a", "a=0/20 ns.u=0/20"},
		"it ended while the GPU was down": {"10 0 1a | 20 0 down | 90 0", "a=0/5 ns.u=0/5"},
		"it began in a long interval":     {"10 0 | 500 0 1a@20", "a=0/0 ns.u=0/0"},
		"it ended in a long interval":     {"10 0 1a | 500 0", "a=0/0 ns.u=0/0"},
		"an instance counts by its size":  {"10 0 1a/1 2b/2 3b/2 i1=3 i2=1 | 80 0 1a/1 2b/2 3b/2 i1=3 i2=1", "a=0/30 b=0/10 ns.u=0/40"},
		"nothing for one of unknown size": {"10 0 1a/9 i1=3 | 80 0 1a/9 i1=3", "a=0/0 ns.u=0/0"},
	}.check(t, accounting, totals)
}

func TestShortJobsGetTheirTimeInSum(t *testing.T) {
	const interval, jobs = 10, 3000
	random := rand.New(rand.NewPCG(1, 2)) // a statistical bound, so the seed is fixed
	l := Fold(Ledger{}, input("10 0"), accounting)
	now := interval
	truth := 0
	for pid := 1; pid <= jobs; pid++ {
		start := 100*now + 1 + random.IntN(100*interval)
		length := 100*interval + random.IntN(2000) // in ticks
		for truth += length; 100*now < start+length; {
			now += interval
			in := input(fmt.Sprint(now, " 0"))
			if 100*now < start+length {
				in = input(fmt.Sprint(now, " 0 ", pid))
				id := in.Visible[pid]
				id.Start = uint64(start)
				in.Visible[pid] = id
			}
			l = Fold(l, in, accounting)
		}
	}
	if ratio := l.Tenants[0].Time.Seconds() / (float64(truth) / 100); ratio < 0.99 || ratio > 1.01 {
		t.Errorf("jobs of 10 to 30 s got %.3f of their time", ratio)
	}
}

func TestLateNames(t *testing.T) {
	const waited = "10 0 1a,nameless | 20 100 1a,nameless"
	cases{
		"nothing is counted under the stand-in": {waited, "uid-a=waiting"},
		"the name gets it all":                  {waited + " | 30 200 1a", "a=200/20 ns.u=200/20"},
		"a user's name":                         {"10 0 1a,uid | 20 100 1a,uid | 30 200 1a", "a=200/20 ns.u=200/20"},
		"while the GPU is down":                 {waited + " | 30 0 1a down", "a=100/10 ns.u=100/10"},
		"it ended without one":                  {waited + " | 30 100", "uid-a=100/15 .u=100/15"},
		"to the last second":                    {waited + " | 69 200 1a,nameless", "uid-a=waiting"},
		"the wait ends":                         {waited + " | 70 200 1a,nameless", "uid-a=200/60 .u=200/60"},
		"what was published stays":              {waited + " | 70 200 1a,nameless | 80 250 1a", "uid-a=200/60 a=50/10 .u=200/60 ns.u=50/10"},
		"two processes wait":                    {"10 0 1a,nameless 2a,nameless | 20 0 1a,nameless 2a,nameless | 30 0 1a 2a", "a=0/20 ns.u=0/20"},
		"one after the other":                   {"10 0 1a,nameless 2a,nameless | 20 0 1a 2a,nameless | 30 0 1a 2a", "a=0/20 ns.u=0/20"},
		"its tenant was there already":          {"10 0 1a,nameless | 20 0 1a,nameless 2b@16 | 30 0 1a 2b@16", "b=0/14 a=0/20 ns.u=0/20"},
	}.check(t, accounting, totals)
	cases{
		"the process gets it all":    {waited + " | 30 200 1a", "1=200/0 rest=0"},
		"a new series starts from 0": {waited + " | 70 200 1a,nameless | 80 250 1a", "1=50/0 rest=0"},
	}.check(t, accounting, summary)
}

func reading(r backend.Reading, scale float64) string {
	if !r.OK() {
		return "?"
	}
	return fmt.Sprintf("%.4g", r.Value*scale)
}

func charges(l Ledger) (s string) {
	for _, c := range l.Charges {
		s += fmt.Sprintf("[%s/%s %v-%v %dJ %v %sW %s%% %sMiB %s", c.Name, c.Device.Instance, c.From, c.To, c.Energy/1000, c.Time.Round(time.Second),
			reading(c.Watts, 1), reading(c.Utilization, 100), reading(c.Memory, 1.0/(1<<20)), []string{"idle", "unknown", "worked"}[c.Activity])
		if c.Waiting {
			s += " waiting"
		}
		if !c.Live {
			s += " ended"
		}
		s += "]"
	}
	return s
}

func TestCharges(t *testing.T) {
	cases{
		"first sight": {"10 0 1a 1:40", "[a/ 10s-10s 0J 0s ?W 40% 1MiB worked]"},
		"busy and idle": {"10 0 1a 2a 4b | 20 100 1a 2a 4b 1:40 2:e10",
			"[a/ 10s-20s 100J 10s 10W 50% 3MiB worked][b/ 10s-20s 0J 10s 0W 0% 4MiB idle]"},
		"without samples":       {"10 0 1a | 20 100 1a nosamples", "[a/ 10s-20s 100J 10s 10W ?% 1MiB unknown]"},
		"a stepped date":        {"10 0 1a | 20 100 1a stepped", "[a/ 10s-20s 100J 10s 10W ?% 1MiB unknown]"},
		"a failed list":         {"10 0 1a | 20 100 1a nolist", "[a/ 20s-20s 0J 0s ?W 0% ?MiB unknown]"},
		"a GPU that is down":    {"10 0 1a | 20 100 1a down", ""},
		"ended":                 {"10 0 1a | 20 100 1:40", "[a/ 10s-15s 100J 5s 10W ?% 0MiB worked ended]"},
		"ended before":          {"10 0 1a | 20 100 | 30 200", ""},
		"waiting":               {"10 0 1a,nameless | 20 100 1a,nameless 1:40", "[uid-a/ 20s-20s 0J 0s 10W 40% 1MiB worked waiting]"},
		"named":                 {"10 0 1a,nameless | 20 100 1a,nameless | 30 300 1a", "[a/ 10s-30s 300J 20s 20W 0% 1MiB idle]"},
		"MIG without profiling": {"10 0 1a/2 i2=1 | 24 140 1a/2 i2=1", "[a/2 10s-24s 140J 2s 10W ?% 1MiB unknown]"},
		"MIG with it": {"10 0 1a/1 2a/1 4b/2 i1=3:60 i2=1:0",
			"[a/1 10s-10s 0J 0s ?W 60% 3MiB worked][b/2 10s-10s 0J 0s ?W 0% 4MiB idle]"},
		"two pods on a busy instance": {"10 0 1a/1 2b/1 i1=3:60", "[a/1 10s-10s 0J 0s ?W ?% 1MiB unknown][b/1 10s-10s 0J 0s ?W ?% 2MiB unknown]"},
		"two idle MPS clients":        {"10 0 1a,client 2b,client", "[a/ 10s-10s 0J 0s ?W 0% 1MiB idle][b/ 10s-10s 0J 0s ?W 0% 2MiB idle]"},
		"one busy MPS client":         {"10 0 1a,client 9s,server 9:70", "[a/ 10s-10s 0J 0s ?W 70% 1MiB worked][s/ 10s-10s 0J 0s ?W ?% 9MiB unknown]"},
	}.check(t, accounting, charges)
}

func TestWatts(t *testing.T) {
	cases{
		"of the last interval":        {"10 0 1 | 20 100 1 | 30 3100 1", "300"},
		"none if the counter failed":  {"10 0 1 | 20 3000 1 | 30 0 1 nocounter", "?"},
		"none if nobody can be named": {"10 0 1 2 | 20 3000 1 2 nosamples", "?"},
	}.check(t, accounting, func(l Ledger) string { return reading(l.Charges[0].Watts, 1) })
}
