package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A Charge is what one workload used of one device in one cycle. Every workload with a live
// process has one, and so has one that ended in the cycle. It is never saved.
type Charge struct {
	model.Workload
	Device model.DeviceID
	// Live is set if the workload still has a process on the device.
	Live bool
	// Waiting is set while the workload waits for its name. It is charged nothing until then.
	// Afterwards one charge, with an earlier From, covers the whole wait.
	Waiting bool

	// Interval is the time that the charge covers. It may be empty.
	model.Interval
	// Energy is in millijoules, and Apportioned is the part of it that was not measured.
	Energy, Apportioned uint64
	// Undivided is set if the workload's share of the counter's rise is unknown, and so is not in Energy.
	Undivided bool
	// Time is how long it had a process there, times the device's fraction of the GPU.
	Time time.Duration

	// Watts is its mean power over the GPU's interval.
	Watts backend.Reading
	// Utilization is its mean use of the device, from 0 to 1.
	Utilization backend.Reading
	// Memory is the bytes that it holds now.
	Memory   backend.Reading
	Activity model.Activity
}

// addGauges adds a claim's memory, utilization and power.
func (charge *Charge) addGauges(c *claim) {
	if c.Live() {
		charge.Live = true
		addReading(&charge.Memory, c.memory())
	}
	addReading(&charge.Utilization, c.utilization.Times(0.01))
	switch {
	case c.utilization.Value > 0:
		charge.Activity = model.Worked
	case !c.utilization.OK() || !c.listComplete():
		charge.Activity = max(charge.Activity, model.CannotTell)
	}
	charge.Undivided = charge.Undivided || c.undivided
	if c.hasShare && c.gpu.interval > 0 {
		watts := float64(c.energy) / 1000 / c.gpu.interval.Seconds()
		charge.Watts = backend.Value(charge.Watts.Value + watts)
	}
}

// A Rise is the increase of one GPU's energy counter between two good readings. Energy equals
// Unattributed plus the cycle's charges, except for what Waiting charges defer to a later cycle.
type Rise struct {
	GPU string
	model.Interval
	Energy, Unattributed uint64 // millijoules
}
