package fold

import (
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/observed"
)

func (s *State) foldAllocations(v *View, _ Options) {
	if o := v.Observed; o.Consulted.Has(observed.FromJobs) {
		s.Allocations, v.Allocations = allocation.Fold(s.Allocations, allocation.Input{
			Now: o.Uptime, Snapshot: &v.Snapshot, Devices: v.Devices, Ledger: &v.Ledger, Pods: v.Pods, Slurm: o.Slurm,
		})
	}
}
