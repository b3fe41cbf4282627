package ledger

import (
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A Charge is what one workload took of one device in one cycle. Every workload with a live
// process has one, and so has one that ended in the cycle. It is never saved.
type Charge struct {
	model.Workload
	Device model.DeviceID
	// Live is set if the workload still has a process on the device.
	Live bool
	// Waiting is set while its name may yet come. It is charged nothing until then, and
	// afterwards all at once, with an earlier From.
	Waiting bool

	// Interval bounds the time that it covers. It may be empty.
	model.Interval
	// Energy is in millijoules, and Apportioned is the part of it that was not measured.
	Energy, Apportioned uint64
	// Time is how long it had a process there, times the device's part of the GPU.
	Time time.Duration

	// Watts is its mean power over the GPU's interval.
	Watts backend.Reading
	// Utilization is its mean use of the device, from 0 to 1.
	Utilization backend.Reading
	// Memory is the bytes that it holds now.
	Memory   backend.Reading
	Activity model.Activity
}

// note adds what the driver says of a claim now.
func (charge *Charge) note(c *claim) {
	if c.Live() {
		charge.Live = true
		sum(&charge.Memory, c.memory())
	}
	sum(&charge.Utilization, c.utilization.Times(0.01))
	switch {
	case c.utilization.Value > 0:
		charge.Activity = model.Worked
	case !c.utilization.OK() || !c.complete():
		charge.Activity = max(charge.Activity, model.CannotTell)
	}
}

// A Rise is what one GPU's counter gained between two good readings. The cycle's charges and
// Unattributed add up to Energy, but for what Waiting charges put off to a later cycle.
type Rise struct {
	GPU string
	model.Interval
	Energy, Unattributed uint64 // millijoules
}
