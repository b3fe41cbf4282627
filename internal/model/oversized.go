package model

// A workload that stays below both of these parts of its device would fit a much smaller one.
const (
	lowUtilization = 0.25
	lowMemory      = 0.125
)

// LowUtilization reports whether a workload had a whole device, and kept it busy for little of the
// time. With a share of a device, that is expected.
func (a *Amounts) LowUtilization() bool {
	const rounding = 0.99
	wholeDevice := a.Get(AllocatedSeconds) >= rounding*a.Get(GPUSeconds)
	return wholeDevice && a.Get(Utilization) < lowUtilization*a.Get(SampledSeconds)
}

// LowMemory reports whether a workload is known to have used little of its device's memory.
func (a *Amounts) LowMemory() bool {
	return a.Known(MemoryPeak) && a.Get(MemoryPeak) < lowMemory*a.Get(MemoryTotal)
}

func oversizedSeconds(a *Amounts) (seconds float64, known bool) {
	switch {
	case a.Get(AllocatedSeconds) == 0:
		return 0, false // nothing was asked for
	case a.Get(GPUSeconds) == 0:
		return a.Get(IdleSeconds), true
	case !a.LowUtilization():
		return 0, a.Get(SampledSeconds) > 0
	case a.LowMemory():
		return a.Get(AllocatedSeconds), true
	default:
		return 0, a.Known(MemoryPeak) && a.Known(MemoryTotal)
	}
}
