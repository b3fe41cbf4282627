package collector

import (
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/observed"
)

func allocationCollector() Collector {
	labels := []string{"minor", "gpu_instance", "workload_kind", "workload", "namespace", "user", "account", "source"}
	ratio := gauge("nvidia_allocation_ratio",
		"Part of the GPU that a pod or batch job holds: 1, a MIG instance's compute slices over the card's, or shares over shares.", labels...)
	idle := gauge("nvidia_allocation_idle_seconds", "Time since the holder last worked on the GPU. Absent where the driver cannot tell.", labels...)
	tenant := []string{"namespace", "user", "account"}
	allocatedTotal := counter("nvidia_tenant_allocated_gpu_seconds_total",
		"Time in which GPUs were held, times the part that was held. It stays until reboot.", tenant...)
	idleTotal := counter("nvidia_tenant_idle_gpu_seconds_total",
		"The part of the allocated GPU seconds in which the holder did not work on the GPU. It stays until reboot.", tenant...)

	return Collector{
		Name: "allocation", Help: "which pod or batch job holds each GPU, and for how long it has left it idle",
		Need: accountsNeed | backend.NeedMIG,
		Sources: observed.Sources{
			observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromSavedState,
			observed.FromJobs, observed.FromCheckpoint, observed.FromPods,
		},
		others: []*metric{ratio, idle, allocatedTotal, idleTotal},
		collect: func(v *fold.View, s *sink) {
			counted := !v.Failed(observed.FromSavedState)
			for _, a := range allocationsByLabels(v) {
				set := ratio.with(a.minor, a.Device.Instance, a.Kind, a.Workload, a.Namespace, a.User, a.Account, string(a.Source))
				if a.Ratio > 0 {
					s.put(ratio, min(a.Ratio, 1), set)
				}
				if a.IdleKnown && counted {
					s.put(idle, toSeconds(a.Idle), set)
				}
			}
			for _, t := range v.Allocations.Tenants {
				if set := allocatedTotal.with(t.Namespace, t.User, t.Account); counted {
					s.put(allocatedTotal, toSeconds(t.Allocated), set)
					s.put(idleTotal, toSeconds(t.Idle), set)
				}
			}
		},
	}
}

// An allocationSeries is one allocation, or several with equal labels, as when a pod is replaced under its name.
type allocationSeries struct {
	*allocation.Allocation
	minor string
}

// compare is 0 for equal labels.
func (a allocationSeries) compare(b allocationSeries) int {
	for _, pair := range [...][2]*string{
		{&a.Account, &b.Account}, {&a.Device.Instance, &b.Device.Instance}, {&a.minor, &b.minor}, {&a.Namespace, &b.Namespace},
		{&a.User, &b.User}, {&a.Workload, &b.Workload}, {&a.Kind, &b.Kind},
	} {
		if *pair[0] != *pair[1] {
			return strings.Compare(*pair[0], *pair[1])
		}
	}
	return 0
}

func allocationsByLabels(v *fold.View) []allocationSeries {
	cards := v.GPUsByUUID()
	all := make([]allocationSeries, 0, len(v.Allocations.Current))
	for i := range v.Allocations.Current {
		if a := &v.Allocations.Current[i]; cards[a.Device.GPU] != nil {
			all = append(all, allocationSeries{a, cards[a.Device.GPU].Minor})
		}
	}
	slices.SortFunc(all, allocationSeries.compare)
	series := all[:0]
	for _, a := range all {
		if len(series) == 0 || a.compare(series[len(series)-1]) != 0 {
			series = append(series, a)
			continue
		}
		sum := *series[len(series)-1].Allocation
		sum.Ratio, sum.Idle, sum.IdleKnown = sum.Ratio+a.Ratio, min(sum.Idle, a.Idle), sum.IdleKnown && a.IdleKnown
		series[len(series)-1].Allocation = &sum
	}
	return series
}

func toSeconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
