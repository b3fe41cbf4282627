package read

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/kubelet"
)

type kubeletReader struct{ result chan kubelet.Result }

func (k *kubeletReader) close() {}

// startKubelet reads kubelet in the background, so that its answer comes while the driver is read.
func (r *Reader) startKubelet(st *fold.State) {
	withPods := r.sources.Has(observed.FromPods)
	if !withPods && !r.sources.Has(observed.FromCheckpoint) {
		return
	}
	result, last := make(chan kubelet.Result, 1), st.Pods.Kubelet
	r.kubelet.result = result
	go func() { result <- kubelet.Read(r.Root, r.Kubelet, last, withPods, host.Uptime()) }()
}

func (r *Reader) readKubelet(o *observed.Observation, st *fold.State) {
	if r.kubelet.result == nil {
		r.startKubelet(st)
	}
	if r.kubelet.result == nil {
		return
	}
	got := <-r.kubelet.result
	o.Kubelet, r.kubelet.result = got.Kubelet, nil
	noteFailure(o, observed.FromCheckpoint, "GPU shares or holders from kubelet", got.CheckpointErr,
		"check --collector.metagpu.checkpoint, or pass --no-collector.metagpu --no-collector.allocation")
	noteFailure(o, observed.FromPods, "new DRA claims", got.ClaimsErr, "check that kubelet runs")
	noteFailure(o, observed.FromPods, "list of pods", got.CgroupsErr, "check that folder")
	noteFailure(o, observed.FromPods, "names of GPU holders", got.NamesErr, "check that folder")
}
