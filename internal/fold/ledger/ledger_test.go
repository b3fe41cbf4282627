package ledger

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

func TestSamplesAreOfTheLastIntervalWhateverIsCounted(t *testing.T) {
	l := replay(t, "10 0 1 | 20 0 1 nocounter", accounting)
	if got := l.Since()["GPU-a"]; got != 20*time.Second {
		t.Errorf("after a failed reading: since %v", got)
	}
	l = Fold(l, input("30 0 1"), Options{})
	if l.Since()["GPU-a"] != 30*time.Second {
		t.Errorf("after a cycle without accounts: since %v", l.Since())
	}
}

func TestBoundsHoldAndLoseNoJoule(t *testing.T) {
	const count, cycles = MaxTracked + 10, 3
	var l Ledger
	for cycle := range cycles {
		in := input(fmt.Sprint(10+10*cycle, " ", 50000*cycle))
		for pid := cycle * count; pid < (cycle+1)*count; pid++ {
			dev := &in.Devices[0]
			dev.Processes = append(dev.Processes, backend.Process{PID: pid})
			dev.Samples = append(dev.Samples, backend.Sample{PID: pid, SM: 1})
			in.Visible[pid] = observed.Identity{Visible: true, User: strconv.Itoa(pid)}
		}
		l = Fold(l, in, Options{Account: true, Retention: time.Hour})
		if cycle == 0 {
			if kept, dropped := l.Series(); len(kept) != MaxSeries || dropped != count-MaxSeries {
				t.Errorf("%d series and %d dropped", len(kept), dropped)
			}
			if kept, dropped := l.WorkloadSeries(in.Devices); len(kept) != MaxWorkloadSeries || dropped != MaxTracked-MaxWorkloadSeries {
				t.Errorf("%d workloads have series and %d not", len(kept), dropped)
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
	other := slices.IndexFunc(l.Tenants, func(t TenantTotals) bool { return t.User == OtherTenants })
	if total != 50000_000*(cycles-1) || other < 0 || l.Tenants[other].Energy == 0 {
		t.Errorf("the tenants and the rest have %d mJ; the overflow tenant is at %d", total, other)
	}
}

// BenchmarkFold is a cycle with 1,000 pods on 8 GPUs.
func BenchmarkFold(b *testing.B) {
	in := Input{Visible: map[int]observed.Identity{}}
	for n := range 8 {
		dev := input("1 0").Devices[0]
		dev.UUID = fmt.Sprintf("GPU-%036d", n)
		dev.Minor = strconv.Itoa(n)
		dev.Index = n
		for pid := 125*n + 1; pid <= 125*(n+1); pid++ {
			listed, id := process([]string{"", strconv.Itoa(pid), fmt.Sprint("pod-", pid), "", "", ""})
			dev.Processes = append(dev.Processes, listed)
			dev.Samples = append(dev.Samples, backend.Sample{PID: pid, SM: 1})
			in.Visible[pid] = id
		}
		in.Devices = append(in.Devices, dev)
	}
	var l Ledger
	for b.Loop() {
		in.Now += 10 * time.Second
		for i := range in.Devices {
			in.Devices[i].ReadAt = in.Now
			in.Devices[i].Readings[backend.Energy] = backend.Value(500_000 * in.Now.Seconds())
		}
		l = Fold(l, in, accounting)
	}
}
