package read

import (
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/kernellog"
)

type healthReader struct{ log kernellog.Reader }

func (h *healthReader) close() { h.log.Close() }

// readBus runs before the driver is asked, and returns the GPUs that it must leave asleep.
func (r *Reader) readBus(*observed.Observation, *fold.State) []string { return nil }

func (r *Reader) readKernelLog(o *observed.Observation, st *fold.State) {
	if !r.sources.Has(observed.FromKernelLog) {
		return
	}
	var err error
	r.health.log.Root = r.Root
	o.KernelLog, err = r.health.log.Read(st.Xid.Next)
	noteFailure(o, observed.FromKernelLog, "Xid counts", err, "give it /dev/kmsg and CAP_SYSLOG, or pass --no-collector.xid")
	if len(o.KernelLog.Xids) > 0 {
		o.KernelLog.BootTime = r.Root.BootTime()
	}
}
