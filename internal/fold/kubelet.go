package fold

import (
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/observed"
)

func (s *State) foldKubelet(v *View, opt Options) {
	if v.Observed.Consulted.Has(observed.FromCheckpoint) {
		s.Shares = shares.Fold(s.Shares, v.Observed.Kubelet)
	}
	v.Shares, v.DefaultShares = s.Shares, opt.Shares.Default
}
