package health

import (
	"slices"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// restTime is how long an idle GPU is left alone. The driver suspends one well within it.
const restTime = time.Minute

// idleTimes returns when each GPU that may fall asleep was last read and found idle.
func (s State) idleTimes(o *observed.Observation) map[string]time.Duration {
	times := map[string]time.Duration{}
	for _, g := range s.Bus.GPUs {
		// Once it has slept, only work wakes it, and that is to be read at once.
		if !g.MaySleep || g.Suspended {
			continue
		}
		dev := find(o.Snapshot.Devices, func(dev backend.Device) bool { return dev.PCIBusID == g.Address && !dev.Asleep })
		if dev == nil && s.IdleAt[g.Address] > 0 {
			times[g.Address] = s.IdleAt[g.Address]
		} else if dev != nil && idle(dev) {
			times[g.Address] = o.Uptime
		}
	}
	return times
}

// idle reports whether nothing but our reading keeps a GPU awake. A display server does not.
func idle(dev *backend.Device) bool {
	awake := []backend.Field{backend.PersistenceMode, backend.GPUUtilization, backend.EncoderUtilization, backend.DecoderUtilization, backend.ComputeProcesses}
	return dev.Up() && !slices.ContainsFunc(awake, func(f backend.Field) bool { return dev.Readings[f].OK() && dev.Readings[f].Value > 0 })
}

// Sleepers divides the driver's GPUs on a bus into those to leave alone now, and those to read.
func (s State) Sleepers(bus observed.Bus, now time.Duration) (asleep, awake []string) {
	for _, g := range bus.GPUs {
		at, resting := s.IdleAt[g.Address]
		switch {
		case g.Driver != observed.NVIDIADriver:
		case g.Suspended, g.MaySleep && resting && now-at < restTime:
			asleep = append(asleep, g.Address)
		default:
			awake = append(awake, g.Address)
		}
	}
	return asleep, awake
}
