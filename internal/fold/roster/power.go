package roster

import (
	"math"
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// Mean power is taken over a span of 5 to 20 s, as near to 10 s as the saved readings allow.
const (
	shortestSpan = 5 * time.Second
	idealSpan    = 10 * time.Second
	longestSpan  = 20 * time.Second
)

// minSpacing is the shortest time between two saved readings.
const minSpacing = time.Second

// AveragePower replaces the mean of the driver's power samples, which span only a few
// seconds, with the rise of the energy counter over about 10 s if a saved reading allows that.
// It returns the roster with the new readings.
func AveragePower(known []GPU, devices []backend.Device) []GPU {
	known = slices.Clone(known)
	for i := range devices {
		dev := &devices[i]
		index := slices.IndexFunc(known, func(g GPU) bool { return g.UUID == dev.UUID })
		wanted := dev.Readings[backend.PowerAverage].Status != backend.NotRead
		if index < 0 || !wanted || !dev.Readings[backend.Energy].OK() {
			continue
		}
		now := EnergyMark{At: dev.ReadAt, Millijoules: dev.Readings[backend.Energy].Value}
		marks := usableMarks(known[index].Energy, now)
		// Without persistence mode the counter may stop while no client holds the GPU.
		if dev.Readings[backend.PersistenceMode] == backend.Value(1) {
			if mean := meanPower(marks, now); mean.OK() {
				dev.Readings.Set(backend.PowerAverage, mean)
			}
		}
		if len(marks) == 0 || now.At-marks[len(marks)-1].At >= minSpacing {
			marks = append(marks, now)
		}
		known[index].Energy = marks
	}
	return known
}

// usableMarks returns a copy of the saved readings that are recent enough, or none if the counter was reset.
func usableMarks(saved []EnergyMark, now EnergyMark) []EnergyMark {
	tooOld := func(mark EnergyMark) bool { return now.At-mark.At > longestSpan }
	marks := slices.DeleteFunc(slices.Clone(saved), tooOld)
	if len(marks) == 0 {
		return marks
	}
	last := marks[len(marks)-1]
	if last.Millijoules > now.Millijoules || last.At > now.At {
		return nil
	}
	return marks
}

func meanPower(earlier []EnergyMark, now EnergyMark) (milliwatts backend.Reading) {
	bestDistance := longestSpan
	for _, mark := range earlier {
		span := now.At - mark.At
		distance := (span - idealSpan).Abs()
		if span >= shortestSpan && distance < bestDistance {
			bestDistance = distance
			milliwatts = backend.Value(math.Round((now.Millijoules - mark.Millijoules) / span.Seconds()))
		}
	}
	return milliwatts.Within(1, backend.MaxWatts*1000)
}
