package fold

import (
	"time"

	"gpu-textfile-collector/internal/fold/accounting"
	"gpu-textfile-collector/internal/fold/allocation"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/pods"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// The steps from kubelet's grants and the driver's processes to the usage records.

func (s *State) foldKubelet(v *View, opt Options) {
	o := v.Observed
	if o.Consulted.Has(observed.FromCheckpoint) {
		s.Pods.Kubelet = o.Kubelet
		s.Shares = shares.Fold(s.Shares, &o.Kubelet, o.Uptime)
	}
	if o.Consulted.Has(observed.FromPods) {
		s.Pods, v.Pods = pods.Fold(s.Pods, &o.Kubelet, v.Devices)
	}
	v.Shares = s.Shares
	v.DefaultShares = opt.Shares.Default
}

func (s *State) foldLedger(v *View, opt Options, suspended time.Duration) {
	if o := v.Observed; o.Consulted.Has(observed.FromOwners) {
		opt.Ledger.Account = o.Consulted.Has(observed.FromAccounts)
		s.Ledger = ledger.Fold(s.Ledger, ledger.Input{
			Now: o.Uptime, Suspended: suspended, DateStepped: v.DateStepped,
			Devices: v.Snapshot.Devices, Visible: o.Processes, JobNotes: o.Slurm.Notes,
		}, opt.Ledger)
	}
	v.Ledger = s.Ledger
}

func (s *State) foldAllocations(v *View, suspended time.Duration) {
	if o := v.Observed; o.Consulted.Has(observed.FromJobs) {
		s.Allocations, v.Allocations = allocation.Fold(s.Allocations, allocation.Input{
			Now: o.Uptime, Suspended: suspended,
			Snapshot: &v.Snapshot, Devices: v.Devices, Ledger: &v.Ledger, Pods: v.Pods, Slurm: o.Slurm,
		})
	}
}

// foldRows joins the ledger and the allocations, for the time since the last cycle.
func (s *State) foldRows(v *View, lastCycle time.Duration) {
	o := v.Observed
	s.Accounting, v.Rows = accounting.Join(s.Accounting, &accounting.Input{
		Interval: model.Interval{From: lastCycle, To: o.Uptime},
		Devices:  v.Devices, Traffic: v.Traffic, Ledger: &v.Ledger, Allocations: &v.Allocations, Xids: v.Xid.New,
	})
}

func (s *State) foldUsage(v *View, opt Options) {
	o := v.Observed
	if !opt.Usage || !o.Consulted.Has(observed.FromAccounts) {
		return
	}
	critical := map[string]bool{}
	for _, g := range v.Health.GPUs {
		if !g.Unknown {
			critical[g.UUID] = g.Status == health.Critical
		}
	}
	accounting.SetUnfitTime(v.Rows, critical)
	s.Usage = usage.Fold(s.Usage, &usage.Input{
		Now: o.Uptime, Date: o.Date, Host: o.Hostname, BootID: o.BootID, Devices: v.Devices, Rows: v.Rows,
	})
}
