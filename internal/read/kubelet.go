package read

import (
	"context"
	"time"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/kubelet"
)

// kubeletGrace is how long a cycle that has read the driver still waits for kubelet's answer.
const kubeletGrace = 100 * time.Millisecond

// A kubeletReader holds the reading that is in progress, if any.
type kubeletReader struct {
	result chan kubelet.Result
	cancel context.CancelFunc
}

func (k *kubeletReader) close() {
	if k.result != nil {
		k.cancel()
		k.result = nil
	}
}

// startKubelet reads kubelet in the background, so that its answer comes while the driver is read.
func (r *Reader) startKubelet(st *fold.State) {
	r.kubelet.close()
	withPods := r.sources.Has(observed.FromPods)
	if !withPods && !r.sources.Has(observed.FromCheckpoint) {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan kubelet.Result, 1)
	last := st.Pods.Kubelet
	r.kubelet = kubeletReader{result, cancel}
	go func() { result <- kubelet.Read(ctx, r.Root, r.Kubelet, last, withPods, host.Uptime()) }()
}

// readKubelet waits for the reading that startKubelet began.
func (r *Reader) readKubelet(o *observed.Observation) {
	if r.kubelet.result == nil {
		return
	}
	defer r.kubelet.close()
	timeout := time.AfterFunc(kubeletGrace, r.kubelet.cancel)
	defer timeout.Stop()
	got := <-r.kubelet.result
	o.Kubelet = got.Kubelet
	noteFailure(o, observed.FromCheckpoint, "GPU shares or holders from kubelet", got.CheckpointErr,
		"check --collector.metagpu.checkpoint, or pass --no-collector.metagpu --no-collector.allocation")
	noteFailure(o, observed.FromPods, "new DRA claims", got.ClaimsErr, "check that kubelet runs, and that this runs as root")
	noteFailure(o, observed.FromPods, "list of pods", got.CgroupsErr, "check that directory")
	noteFailure(o, observed.FromPods, "names of GPU holders", got.NamesErr, "check that directory")
}
