package fold

import (
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

func (s *State) foldKernelLog(v *View) {
	if v.Observed.Consulted.Has(observed.FromKernelLog) {
		s.Xid = xid.Fold(s.Xid, v.Observed.KernelLog)
	}
	v.Xid = s.Xid
}

func (s *State) foldHealth(*View, Options) {}
