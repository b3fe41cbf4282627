package fold

import (
	"gpu-textfile-collector/internal/fold/pods"
	"gpu-textfile-collector/internal/fold/shares"
	"gpu-textfile-collector/internal/observed"
)

func (s *State) foldKubelet(v *View, opt Options) {
	o := v.Observed
	if o.Consulted.Has(observed.FromCheckpoint) {
		s.Pods.Kubelet = o.Kubelet
		s.Shares = shares.Fold(s.Shares, &o.Kubelet, o.Uptime)
	}
	if o.Consulted.Has(observed.FromPods) {
		s.Pods, v.Pods = pods.Fold(s.Pods, &o.Kubelet, v.Devices)
	}
	v.Shares, v.DefaultShares = s.Shares, opt.Shares.Default
}
