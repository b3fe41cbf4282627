package usage

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/model"
)

// The limits beyond which a summary has something to say.
const (
	// minHeld is how long a GPU must be held before the cycles can tell that it was not used.
	minHeld = 30 * time.Second
	// minForAdvice is how long a job must run before its start-up no longer dominates.
	minForAdvice = 10 * time.Minute

	neverUsedIdleRatio  = 0.9
	mostlyIdleRatio     = 0.5
	minThrottledRatio   = 0.05
	minThrottledSeconds = 60
)

// maxHostsNamed keeps a sentence short.
const maxHostsNamed = 4

// explain returns a workload's findings: why it may have died, why it was slow, and what it did not need.
func (b *Bill) explain(s *Summary) []string {
	faults := b.faultsOf(s)
	findings := slices.Concat(faults.findings, s.stall(), s.throttling(faults.slowdownCauses))
	neverThrottled := s.Total.Known(model.ThrottledSeconds) && s.Total.Get(model.ThrottledSeconds) == 0
	if findings == nil && neverThrottled {
		findings = []string{"No throttling and no Xid was seen."}
		if b.XidsUnknown {
			findings = []string{"No throttling was seen."}
		}
	}
	if b.XidsUnknown {
		findings = append(findings, "Xids are unknown, because the kernel log could not be read.")
	}
	return slices.Concat(findings, s.waste(), s.energyGuess())
}

// where returns the devices that pass a test.
func (s *Summary) where(test func(*Row) bool) []*Row {
	return slices.DeleteFunc(slices.Clone(s.Devices), func(device *Row) bool { return !test(device) })
}

// subject names some of the devices at the start of a sentence. The table has the addresses of several.
func (s *Summary) subject(devices []*Row) string {
	switch {
	case len(devices) == 1:
		return devices[0].DeviceName() + " of " + devices[0].ShownName(Host)
	case len(devices) == len(s.Devices) && len(devices) > 2:
		return fmt.Sprintf("All %d GPUs", len(devices))
	}
	hosts := distinctNames(devices, Host)
	if len(hosts) > maxHostsNamed {
		return fmt.Sprintf("%d GPUs of %d hosts", len(devices), len(hosts))
	}
	var parts []string
	for _, host := range hosts {
		var numbers []string
		for _, device := range devices {
			if device.Name(Host) == host {
				name := strings.TrimPrefix(device.DeviceName(), "GPU ")
				numbers = append(numbers, strings.Replace(name, " ("+device.Name(PCIBusID)+")", "", 1))
			}
		}
		noun := "GPU "
		if len(numbers) > 1 {
			noun = "GPUs "
		}
		parts = append(parts, noun+strings.Join(numbers, ", ")+" of "+host)
	}
	return enumerate(parts)
}

// was returns the subject with its verb.
func (s *Summary) was(devices []*Row) string {
	if len(devices) == 1 {
		return s.subject(devices) + " was"
	}
	return s.subject(devices) + " were"
}

// ShareOf returns a column's part of the time that a device was held, or else used.
func (s *Sums) ShareOf(c model.Column) float64 {
	return min(s.Get(c)/cmp.Or(s.Get(model.AllocatedSeconds), s.Get(model.GPUSeconds), 1), 1)
}

// howLong says how much time a column has, on the device that has the most.
func howLong(devices []*Row, c model.Column) string {
	worst := slices.MaxFunc(devices, func(a, b *Row) int { return cmp.Compare(a.Get(c), b.Get(c)) })
	upTo := ""
	if slices.ContainsFunc(devices, func(device *Row) bool { return device.duration(c) != worst.duration(c) }) {
		upTo = "up to "
	}
	return fmt.Sprintf("%s%s (%s of the time)", upTo, worst.duration(c), percent(worst.ShareOf(c)))
}

func (s *Summary) stall() []string {
	stalled := s.where(func(device *Row) bool { return device.Get(model.StalledSeconds) > 0 })
	if len(stalled) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s probably stalled for %s: busy, but moving no data and drawing little power. "+
		"A job looks like that while it waits for a rank that has hung or died. Look for the first error in the log of each rank, and set a timeout for collectives.",
		s.was(stalled), howLong(stalled, model.StalledSeconds))}
}

func (s *Summary) throttling(causes []string) []string {
	throttled := s.where(func(device *Row) bool {
		return device.Get(model.ThrottledSeconds) >= minThrottledSeconds || device.ShareOf(model.ThrottledSeconds) >= minThrottledRatio
	})
	if len(throttled) == 0 {
		return nil
	}
	finding := fmt.Sprintf("%s throttled for %s", s.was(throttled), howLong(throttled, model.ThrottledSeconds))
	if len(causes) > 0 {
		finding += " by " + enumerate(causes)
	}
	if peak, known := Total(throttled).Figure(model.TemperaturePeak); known {
		finding += fmt.Sprintf(", and reached %.0f °C", peak)
	}
	if len(throttled) < len(s.Devices) {
		finding += ". One slow GPU holds up the others"
	}
	return []string{finding + ". This is not your program's fault: tell the administrators."}
}

// A wasteKind is a way in which a device was more than the workload needed.
type wasteKind int

const (
	wellUsed wasteKind = iota
	heldBriefly
	neverOpened
	neverWorked
	mostlyIdle
	tooLarge
	underfed
)

// wasteOf says that a GPU was not used only where it was seen to be idle. A short job can do all
// its work between two cycles.
func wasteOf(s *Sums) wasteKind {
	idle := s.Get(model.IdleSeconds) / s.Get(model.AllocatedSeconds)
	hadProcess := s.Get(model.GPUSeconds) > 0
	neverBusy := s.Get(model.Utilization) == 0 && s.Length() >= minHeld && idle >= neverUsedIdleRatio
	switch {
	case s.Get(model.AllocatedSeconds) == 0:
		return wellUsed // nothing was asked for
	case s.Length() < minHeld && !hadProcess:
		return heldBriefly
	case neverBusy && !hadProcess:
		return neverOpened
	case neverBusy:
		return neverWorked
	case s.Length() < minForAdvice:
		return wellUsed
	case idle >= mostlyIdleRatio:
		return mostlyIdle
	case !s.LowUtilization():
		return wellUsed
	case s.LowMemory():
		return tooLarge
	default:
		return underfed
	}
}

func (s *Summary) waste() (findings []string) {
	for kind := heldBriefly; kind <= underfed; kind++ {
		devices := s.where(func(device *Row) bool { return wasteOf(&device.Sums) == kind })
		if len(devices) > 0 {
			findings = append(findings, s.was(devices)+" "+kind.describe(Total(devices)))
		}
	}
	return findings
}

func (k wasteKind) describe(s *Sums) string {
	switch k {
	case heldBriefly:
		return "held too briefly to tell whether any work was done."
	case neverOpened:
		return "never used: no process was seen. Ask for fewer GPUs, or check that the program finds them all."
	case neverWorked:
		return "never used: a process was there, but was never seen working. Ask for fewer GPUs, or check that the program computes on them all."
	case mostlyIdle:
		return fmt.Sprintf("idle for %s of the time. Run the steps that need no GPU as a job of their own, and end a session when you leave it.", s.idlePercent())
	case tooLarge:
		return fmt.Sprintf("far larger than needed: utilization was %s, and memory peaked at %s of %.0f GiB. Ask for a smaller GPU, a MIG instance or a share.",
			s.Text(model.Utilization), s.Text(model.MemoryPeak), s.Get(model.MemoryTotal)/(1<<30))
	default:
		return fmt.Sprintf("busy only %s of the time. The program may be waiting for data or for the CPU: try more loader workers or larger batches.", s.Text(model.Utilization))
	}
}

// energyGuess says where the energy was divided among MIG instances without knowing which worked.
func (s *Summary) energyGuess() []string {
	devices := s.where(func(device *Row) bool {
		return device.Name(Instance) != "" && device.Get(model.ApportionedJoules) > 0 && device.Get(model.SampledSeconds) == 0
	})
	if len(devices) == 0 {
		return nil
	}
	return []string{s.was(devices) + " not profiled, so utilization and idle time are unknown. The energy is a guess: " +
		"the card's is divided by slices, whether an instance works or not. The administrators can turn on --collector.profiling."}
}
