package roster

import (
	"math"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// The spans over which mean power may be taken, and the least distance of kept readings.
const (
	shortestSpan = 5 * time.Second
	idealSpan    = 10 * time.Second
	longestSpan  = 20 * time.Second
	spacing      = time.Second
)

// AveragePower replaces the mean of the driver's power samples, which span only a few
// seconds, with the rise of the energy counter over about 10 s where a saved reading allows.
// It returns the roster with the new readings.
func AveragePower(known []GPU, devices []backend.Device) []GPU {
	known = slices.Clone(known)
	for i := range devices {
		dev := &devices[i]
		at := slices.IndexFunc(known, func(g GPU) bool { return g.UUID == dev.UUID })
		if at < 0 || !dev.Readings[backend.Energy].OK() || dev.Readings[backend.PowerAverage].Status == backend.NotRead {
			continue
		}
		now := EnergyMark{At: dev.ReadAt, Millijoules: dev.Readings[backend.Energy].Value}
		kept := slices.DeleteFunc(slices.Clone(known[at].Energy), func(r EnergyMark) bool { return now.At-r.At > longestSpan })
		if n := len(kept); n > 0 && (kept[n-1].Millijoules > now.Millijoules || kept[n-1].At > now.At) {
			kept = nil // the counter started over
		}
		// Without persistence mode the counter may stand still while no client holds the GPU.
		if dev.Readings[backend.PersistenceMode] == backend.Value(1) {
			if mean := meanPower(kept, now); mean.OK() {
				dev.Readings.Set(backend.PowerAverage, mean)
			}
		}
		if n := len(kept); n == 0 || now.At-kept[n-1].At >= spacing {
			kept = append(kept, now)
		}
		known[at].Energy = kept
	}
	return known
}

func meanPower(earlier []EnergyMark, now EnergyMark) (milliwatts backend.Reading) {
	best := longestSpan
	for _, r := range earlier {
		if span := now.At - r.At; span >= shortestSpan && (span-idealSpan).Abs() < best {
			best = (span - idealSpan).Abs()
			milliwatts = backend.Value(math.Round((now.Millijoules - r.Millijoules) / span.Seconds()))
		}
	}
	return milliwatts.Within(1, backend.MaxWatts*1000)
}
