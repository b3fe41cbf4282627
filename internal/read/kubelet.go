package read

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/kubelet"
)

type kubeletReader struct{}

func (k *kubeletReader) close() {}

func (r *Reader) readKubelet(o *observed.Observation, st *fold.State) {
	if !r.sources.Has(observed.FromCheckpoint) {
		return
	}
	var err error
	o.Kubelet, err = kubelet.Read(r.Root, r.Kubelet, st.Shares.Stamp)
	noteFailure(o, observed.FromCheckpoint, "GPU shares", err, "check --collector.metagpu.checkpoint, or pass --no-collector.metagpu")
}
