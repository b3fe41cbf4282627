package fold

import (
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/usage"
	"gpu-textfile-collector/internal/observed"
)

func (s *State) foldUsage(v *View, opt Options) {
	o := v.Observed
	if !opt.Usage.On || !o.Consulted.Has(observed.FromAccounts) {
		return
	}
	in := &usage.Input{
		Now: o.Uptime, Date: o.Date, Host: o.Hostname, BootID: o.BootID,
		Charges: v.Ledger.Charges, Rises: v.Ledger.Rises, Spans: v.Allocations.Spans,
	}
	for i := range v.Snapshot.Devices {
		in.GPUs = append(in.GPUs, v.Snapshot.Devices[i].Identity)
	}
	for _, e := range v.Xid.New {
		if e.GPU != "" {
			in.Xids = append(in.Xids, usage.Xid{GPU: e.GPU, Instance: e.Instance, Workload: v.workloadOf(e.GPU, e.PID), Count: e.Count})
		}
	}
	s.Usage = usage.Fold(s.Usage, in)
}

// workloadOf returns the workload of the latest process with a PID on a GPU, or nil.
func (v *View) workloadOf(gpu string, pid int) *ledger.WorkloadKey {
	for i := len(v.Ledger.Processes) - 1; i >= 0; i-- {
		if p := &v.Ledger.Processes[i]; p.GPU == gpu && p.PID == pid && p.Visible {
			return &ledger.WorkloadKey{GPU: gpu, Kind: p.Kind, Name: p.Workload, TenantKey: ledger.TenantKey{Namespace: p.Namespace, User: p.User}}
		}
	}
	return nil
}
