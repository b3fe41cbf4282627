package fold

import (
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/observed"
)

func (s *State) foldLedger(v *View, opt Options) {
	if o := v.Observed; o.Consulted.Has(observed.FromOwners) {
		opt.Ledger.Account = o.Consulted.Has(observed.FromAccounts)
		in := ledger.Input{Now: o.Uptime, Devices: v.Snapshot.Devices, Visible: o.Processes, DateStepped: v.DateStepped, JobNotes: o.Slurm.Notes}
		s.Ledger = ledger.Fold(s.Ledger, in, opt.Ledger)
	}
	v.Ledger = s.Ledger
}
