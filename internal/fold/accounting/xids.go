package accounting

import (
	"slices"
	"time"

	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/model"
)

// addXidEntries puts each Xid on one row: that of its process, else of the only workload on the
// device, else the device's own.
func (j *join) addXidEntries() {
	// The interval ends now. If it started now, exactly on the hour, it would open a record of its own.
	now := model.Interval{From: j.in.To - time.Millisecond, To: j.in.To}
	for _, e := range j.in.Xids {
		if e.GPU != "" {
			j.rowOfXid(e).add(now, model.Xids, float64(e.Count))
		}
	}
}

func (j *join) rowOfXid(e xid.Error) *Row {
	device := model.DeviceID{GPU: e.GPU, Instance: e.Instance}
	var candidates []*Row
	for _, row := range j.byGPU[e.GPU] {
		onDevice := device.Contains(row.Device) || row.Device.Contains(device)
		active := len(row.spans) > 0 || (row.charge != nil && !row.charge.Waiting)
		if onDevice && active && !slices.Contains(candidates, row.payer) {
			candidates = append(candidates, row.payer)
		}
	}

	for i := range slices.Backward(j.in.Ledger.Processes) {
		p := &j.in.Ledger.Processes[i]
		if p.GPU != e.GPU || p.PID != e.PID || !p.Visible {
			continue
		}
		payer := j.payerOf(p.AsWorkload(), p.Live())
		if at := slices.IndexFunc(candidates, func(row *Row) bool { return row.ID() == payer.ID() }); at >= 0 {
			return candidates[at]
		}
		return j.row(payer, device)
	}
	if len(candidates) == 1 {
		return candidates[0]
	}
	return j.deviceRow(device)
}
