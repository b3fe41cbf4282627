package collector

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/model"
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
			stateSaved := !v.Failed(observed.FromSavedState)
			for _, a := range allocationsByLabels(v) {
				set := ratio.with(a.minor, a.Device.Instance, a.Kind, a.Name, a.Namespace, a.User, a.Account, string(a.Source))
				if a.Ratio > 0 {
					s.put(ratio, min(a.Ratio, 1), set)
				}
				if a.IdleKnown && stateSaved {
					s.put(idle, toSeconds(a.Idle), set)
				}
			}
			if !stateSaved {
				return
			}
			for _, t := range v.Allocations.Tenants {
				set := allocatedTotal.with(t.Namespace, t.User, t.Account)
				s.put(allocatedTotal, toSeconds(t.Allocated), set)
				s.put(idleTotal, toSeconds(t.Idle), set)
			}
		},
	}
}

// An allocationSeries is one allocation, or the sum of several that have equal labels. That happens
// when a new pod takes the name of an old one.
type allocationSeries struct {
	allocation.Allocation
	minor string
}

// allocationsByLabels adds up the allocations whose series would be the same.
func allocationsByLabels(v *fold.View) []allocationSeries {
	type labels struct {
		minor, instance string
		workload        model.Workload
	}
	cards := v.GPUsByUUID()
	var series []allocationSeries
	positions := map[labels]int{}
	for _, row := range v.Rows {
		a := row.Allocation
		card := cards[row.Device.GPU]
		if a == nil || card == nil {
			continue
		}
		key := labels{card.Minor, a.Device.Instance, model.Workload{Kind: a.Kind, Name: a.Name, Tenant: a.Tenant}}
		at, seen := positions[key]
		if !seen {
			positions[key] = len(series)
			series = append(series, allocationSeries{*a, card.Minor})
			continue
		}
		sum := &series[at]
		sum.Ratio += a.Ratio
		sum.Idle = min(sum.Idle, a.Idle)
		sum.IdleKnown = sum.IdleKnown && a.IdleKnown
	}
	return series
}

func toSeconds(d time.Duration) float64 { return float64(d.Milliseconds()) / 1000 }
