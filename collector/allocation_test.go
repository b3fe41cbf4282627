package collector

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

func rowsOf(allocations ...allocation.Allocation) (rows []*accounting.Row) {
	for _, a := range allocations {
		rows = append(rows, &accounting.Row{Workload: a.Workload, Device: a.Device, Allocation: &a})
	}
	return rows
}

func TestAllocationSeries(t *testing.T) {
	const unknown = -1
	pod := func(name string, ratio float64, idle time.Duration) allocation.Allocation {
		return allocation.Allocation{
			Holder:    allocation.Holder{Workload: model.Workload{Name: name}},
			Device:    model.DeviceID{GPU: "GPU-0"},
			Ratio:     ratio,
			Idle:      idle,
			IdleKnown: idle != unknown,
		}
	}
	v := &fold.View{Observed: &observed.Observation{}}
	v.Snapshot.Devices = []backend.Device{{Identity: backend.Identity{UUID: "GPU-0", Minor: "0"}}}
	v.Rows = rowsOf(pod("no idle time", 0.125, unknown), pod("no ratio", 0, 0), pod("twice", 0.25, time.Minute), pod("twice", 0.25, time.Second))
	v.Allocations.Tenants = []allocation.TenantTotals{{Allocated: time.Hour}}
	check := func(want ...string) {
		t.Helper()
		var got []string
		for _, family := range Groups(Render([]Collector{allocationCollector()}, v, Options{}))[0].Families {
			for _, m := range family.Metric {
				workload := m.Label[max(len(m.Label)-2, 0)].GetValue()
				got = append(got, fmt.Sprint(family.GetName()[len("nvidia_"):], "{", workload, "} ", m.GetGauge().GetValue()+m.GetCounter().GetValue()))
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf(" got %q\nwant %q", got, want)
		}
	}
	check("allocation_idle_seconds{no ratio} 0", "allocation_idle_seconds{twice} 1",
		"allocation_ratio{no idle time} 0.125", "allocation_ratio{twice} 0.5",
		"tenant_allocated_gpu_seconds_total{} 3600", "tenant_idle_gpu_seconds_total{} 0")

	v.Failures = observed.Failures{{Source: observed.FromSavedState}}
	check("allocation_ratio{no idle time} 0.125", "allocation_ratio{twice} 0.5")
}
