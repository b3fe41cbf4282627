package model

// ClockEvents is the driver's mask of what holds a GPU's clocks down.
type ClockEvents uint64

// The bits that matter for health and bills. The power cap is normal, and is not among them.
const (
	idleEvent            ClockEvents = 0x01
	hardwareEvent        ClockEvents = 0x08
	softwareThermalEvent ClockEvents = 0x20
	hardwareThermalEvent ClockEvents = 0x40
	powerBrakeEvent      ClockEvents = 0x80
)

// Thermal reports whether heat slows the GPU down. Laptop GPUs raise the software's bit whenever they idle.
func (e ClockEvents) Thermal() bool {
	bySoftware := e&softwareThermalEvent != 0 && e&idleEvent == 0
	return bySoftware || e&hardwareThermalEvent != 0
}

// PowerBrake reports whether the system's power brake does.
func (e ClockEvents) PowerBrake() bool { return e&powerBrakeEvent != 0 }

// HardwareSlowdown reports whether the hardware does, for one of those reasons or another.
func (e ClockEvents) HardwareSlowdown() bool { return e&hardwareEvent != 0 }

// Throttled reports whether any of the three does.
func (e ClockEvents) Throttled() bool { return e.Thermal() || e.PowerBrake() || e.HardwareSlowdown() }

// Idle reports whether the clocks are low because the GPU has no work.
func (e ClockEvents) Idle() bool { return e&idleEvent != 0 }
