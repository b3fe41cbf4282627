package read

import (
	"os"
	"time"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/kernellog"
	"gpu-textfile-collector/internal/read/pci"
)

// journalTrusted is how long journald's word may stand in for the kernel log, since it can hang.
const journalTrusted = time.Minute

type healthReader struct {
	log kernellog.Reader
	// awake holds the GPUs that readBus did not leave asleep.
	awake []string
}

func (h *healthReader) close() { h.log.Close() }

// looking reports whether a person or a check asked for this reading, and not the service's clock.
func (r *Reader) looking() bool { return r.Driver.Cautious }

// readBus runs before the driver is asked, and returns the GPUs that it must leave asleep.
func (r *Reader) readBus(o *observed.Observation, st *fold.State) (asleep []string) {
	if !r.sources.Has(observed.FromBus) && !r.LetSleep {
		return nil
	}
	var err error
	o.Bus, err = pci.Read(r.Root, st.Health.Bus, r.LetSleep || r.looking())
	noteFailure(o, observed.FromBus, "view of the PCI bus", err, "give it the host's /sys, or pass --no-collector.health")
	o.Bus.Confined = len(o.Bus.GPUs) > 0 && (r.looking() || os.Geteuid() != 0) && pci.Confined(r.Root)
	if r.LetSleep {
		asleep, r.health.awake = st.Health.Sleepers(o.Bus, host.Uptime()+r.ClockOffset)
	}
	return asleep
}

func (r *Reader) readKernelLog(o *observed.Observation, st *fold.State) {
	if !r.sources.Has(observed.FromKernelLog) {
		return
	}
	var err error
	r.health.log.Root = r.Root
	o.KernelLog, err = r.health.log.Read(st.Xid.Next, !r.looking() && st.Xid.ReadAt > 0 && host.Uptime()+r.ClockOffset-st.Xid.ReadAt < journalTrusted)
	noteFailure(o, observed.FromKernelLog, "Xid counts", err, "give it /dev/kmsg and CAP_SYSLOG, or pass --no-collector.xid")
	if len(o.KernelLog.Xids) > 0 {
		o.KernelLog.BootTime = r.Root.BootTime()
	}
}
