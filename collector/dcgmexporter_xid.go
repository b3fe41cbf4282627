package collector

import (
	"strconv"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

func xidRow(name string) dcgmRow {
	row := dcgmDerived(name, scopeRepeated, 0, lastXid, noUnit, "The last Xid in this boot, or 0. err_code repeats it, and err_msg explains it")
	row.field.source = observed.FromKernelLog
	return row
}

// lastXid returns the code of the GPU's last Xid. It is 0 only if the kernel log was read and has none.
func lastXid(v *fold.View, dev *backend.Device, _ *backend.Readings) backend.Reading {
	if !v.Observed.Consulted.Has(observed.FromKernelLog) || v.Failed(observed.FromKernelLog) || dev.PCIBusID == "" {
		return backend.Reading{}
	}
	return backend.Value(float64(latestXid(v, dev).Code))
}

func xidLabels(v *fold.View, dev *backend.Device) []string {
	last := latestXid(v, dev)
	if last.Total == 0 {
		return []string{"err_code", "0", "err_msg", "No Error"}
	}
	return []string{"err_code", strconv.Itoa(last.Code), "err_msg", last.Meaning()}
}

// latestXid skips acknowledged Xids, because nothing else would end an alert on this field.
func latestXid(v *fold.View, dev *backend.Device) (last xid.Count) {
	for _, c := range v.Xid.Counts {
		if c.Switch || xid.GPUAt(v.Snapshot.Devices, c.Address) != dev {
			continue
		}
		if judged, _ := v.Health.Find(dev.UUID); c.Since(judged.XidsFrom) && c.Next >= last.Next {
			last = c
		}
	}
	return last
}
