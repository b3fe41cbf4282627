package fold

import (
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
	s.Usage = usage.Fold(s.Usage, in)
}
