package collector

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/observed"
)

func allocationCollectors() []Collector {
	labels := []string{"minor", "gpu_instance", "workload_kind", "workload", "namespace", "user", "account", "source"}
	ratio := gauge("nvidia_allocation_ratio",
		"Part of the GPU that a pod or batch job holds: 1, a MIG instance's compute slices over the card's, or shares over shares.", labels...)
	idle := gauge("nvidia_allocation_idle_seconds", "Time since the holder last worked on the GPU. Absent where the driver cannot tell.", labels...)
	tenant := []string{"namespace", "user", "account"}
	allocatedTotal := counter("nvidia_tenant_allocated_gpu_seconds_total",
		"Time in which GPUs were held, times the part that was held. It stays until reboot.", tenant...)
	idleTotal := counter("nvidia_tenant_idle_gpu_seconds_total",
		"The part of the allocated GPU seconds in which the holder did not work on the GPU. It stays until reboot.", tenant...)

	return []Collector{{
		Name: "allocation", Help: "which pod or batch job holds each GPU, and for how long it has left it idle",
		Need: accountsNeed | backend.NeedMIG,
		Sources: observed.Sources{
			observed.FromDriver, observed.FromOwners, observed.FromAccounts, observed.FromSavedState,
			observed.FromJobs, observed.FromCheckpoint, observed.FromPods,
		},
		others: []*metric{ratio, idle, allocatedTotal, idleTotal},
		collect: func(v *fold.View, s *sink) {
			counted := !v.Failed(observed.FromSavedState)
			for _, a := range allocationSeries(v) {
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
	}}
}

type labelledAllocation struct {
	allocation.Allocation
	minor string
}

// allocationSeries joins those with equal labels, as when a pod is replaced under its name.
func allocationSeries(v *fold.View) []labelledAllocation {
	type labels struct {
		minor, instance, kind, workload, namespace string
	}
	cards := v.GPUsByUUID()
	series := make([]labelledAllocation, 0, len(v.Allocations.Current))
	index := make(map[labels]int, len(v.Allocations.Current))
	for _, a := range v.Allocations.Current {
		card := cards[a.Device.GPU]
		if card == nil {
			continue
		}
		key := labels{card.Minor, a.Device.Instance, a.Kind, a.Workload, a.Namespace}
		if at, ok := index[key]; ok {
			sum := &series[at]
			sum.Ratio, sum.Idle, sum.IdleKnown = sum.Ratio+a.Ratio, min(sum.Idle, a.Idle), sum.IdleKnown && a.IdleKnown
		} else {
			index[key], series = len(series), append(series, labelledAllocation{a, card.Minor})
		}
	}
	return series
}

func toSeconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
