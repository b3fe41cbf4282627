package accounting

import (
	"slices"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/ledger"
	"gpu-textfile-collector/internal/fold/roster"
	"gpu-textfile-collector/internal/model"
)

// addCapacityEntries gives each GPU's own row the time for which it was observed, and how busy it was.
func (j *join) addCapacityEntries() {
	if !j.in.coversInterval() {
		return
	}
	seconds := j.in.Length().Seconds()
	for i := range j.in.Devices {
		gpu := &j.in.Devices[i]
		if gpu.MIG != nil {
			continue
		}
		entry := j.deviceRow(gpu.DeviceID).add(j.in.Interval, model.CapacitySeconds, seconds)
		setReading(entry, model.MemoryTotal, gpu.Card.Readings[backend.MemoryTotal])
		if busy, occupied, known := j.load(gpu); known {
			entry.Set(model.BusySeconds, busy*seconds)
			entry.Set(model.OccupiedSeconds, occupied*seconds)
		}
	}
}

// load returns a card's utilization, and the fraction of it that has a process. A partitioned card
// has no utilization, so both are sums over its instances.
func (j *join) load(gpu *roster.Device) (busy, occupied float64, known bool) {
	card := gpu.Card
	if card.Asleep {
		return 0, 0, true
	}
	if !card.MIG() {
		utilization := card.Readings[backend.GPUUtilizationAverage]
		if !utilization.OK() {
			utilization = card.Readings[backend.GPUUtilization]
		}
		if utilization.Value > 0 || len(card.Processes) > 0 {
			occupied = 1
		}
		return utilization.Value / 100, occupied, utilization.OK()
	}

	for _, instance := range j.in.Devices {
		if instance.MIG == nil || instance.Card != card || !j.hasProcess(instance.DeviceID) {
			continue
		}
		activity := instance.MIG.Readings[backend.GraphicsActivity]
		if !activity.OK() {
			return 0, 0, false
		}
		busy += activity.Value * instance.Ratio
		occupied += instance.Ratio
	}
	return busy, occupied, card.ProcessStatus == backend.OK && card.InstanceStatus == backend.OK
}

func (j *join) hasProcess(device model.DeviceID) bool {
	return slices.ContainsFunc(j.byGPU[device.GPU], func(row *Row) bool {
		return row.Device == device && slices.ContainsFunc(row.Processes, (*ledger.Process).Live)
	})
}

// SetUnfitTime sets the unfit time in the capacity entry of each GPU that has a verdict. It is
// separate from Join, because the verdict needs the rows to name the workloads in its events.
func SetUnfitTime(rows []*Row, critical map[string]bool) {
	for _, row := range rows {
		isCritical, judged := critical[row.Device.GPU]
		for i := range row.Entries {
			entry := &row.Entries[i]
			if !judged || !entry.Known(model.CapacitySeconds) {
				continue
			}
			entry.Set(model.UnfitSeconds, 0)
			if isCritical {
				entry.Set(model.UnfitSeconds, entry.Get(model.CapacitySeconds))
			}
		}
	}
}
