package collector

import (
	"strconv"

	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

func xidCollector() Collector {
	labels := []string{"minor", "pci_bus_id", "xid", "class"}
	gpuTotal := counter("nvidia_xid_errors_total",
		"Xid errors in the kernel log since boot. class is application, hardware, informational or unknown.", labels...)
	gpuLast := gauge("nvidia_xid_last_timestamp_seconds", "When the Xid was last logged, in seconds since 1970.", labels...)
	switchTotal := counter("nvidia_sxid_errors_total",
		"NVSwitch errors in the kernel log since boot. class is informational if the line says non-fatal or warns of heat, else hardware; minor is empty.", labels...)
	switchLast := gauge("nvidia_sxid_last_timestamp_seconds", "When the SXid was last logged, in seconds since 1970.", labels...)
	lost := counter("gpu_textfile_kernel_log_records_lost_total", "Kernel log records that were overwritten before they were read. Any may have been an Xid.")

	return Collector{
		Name: "xid", Help: "Xid and SXid errors from the kernel log; needs the right to read it",
		Sources: observed.Sources{observed.FromKernelLog, observed.FromSavedState},
		others:  []*metric{gpuTotal, gpuLast, switchTotal, switchLast, lost},
		collect: func(v *fold.View, s *sink) {
			neverRead := v.Failed(observed.FromKernelLog) && v.Xid.Next == 0
			if neverRead || v.Failed(observed.FromSavedState) {
				return
			}
			s.add(lost, float64(v.Xid.Lost))
			for _, c := range v.Xid.Counts {
				if c.Switch {
					addXidCount(s, switchTotal, switchLast, c, "")
				} else {
					addXidCount(s, gpuTotal, gpuLast, c, minorAt(v, c.Address))
				}
			}
		},
	}
}

func addXidCount(s *sink, total, last *metric, c xid.Count, minor string) {
	labels := total.with(minor, c.Address, strconv.Itoa(c.Code), c.Class)
	s.put(total, float64(c.Total), labels)
	if c.Last > 0 {
		s.put(last, c.Last, labels)
	}
}

// minorAt returns the minor number of the GPU that is or was at a PCI address, or "".
func minorAt(v *fold.View, address string) string {
	if dev := xid.GPUAt(v.Snapshot.Devices, address); dev != nil {
		return dev.Minor
	}
	return ""
}
