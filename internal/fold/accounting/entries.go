package accounting

import (
	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// enterTime enters a row's allocated time, and the time and energy of its processes.
func (j *join) enterTime(row *Row) {
	for _, span := range row.spans {
		if span.Empty() && !span.Ended {
			continue
		}
		seconds := span.Length().Seconds() * span.Ratio
		entry := row.add(span.Interval, model.AllocatedSeconds, seconds)
		entry.Set(model.IdleSeconds, span.Idle.Seconds()*span.Ratio)
		j.setConditions(row, entry, seconds)
	}

	charge := row.charge
	if charge == nil || charge.Waiting {
		return
	}
	seconds := charge.Time.Seconds()
	entry := row.add(charge.Interval, model.GPUSeconds, seconds)
	if charge.Utilization.OK() {
		entry.Set(model.SampledSeconds, seconds)
		entry.Set(model.Utilization, seconds*charge.Utilization.Value)
	}
	if charge.Memory.Value > 0 {
		entry.Set(model.MemoryPeak, charge.Memory.Value)
	}
	if row.payer.isHolder() {
		seconds = 0 // its spans have them
	}
	j.setConditions(row, entry, seconds)
	if charge.Energy > 0 {
		entry.Set(model.EnergyJoules, float64(charge.Energy)/1000)
		entry.Set(model.ApportionedJoules, float64(charge.Apportioned)/1000)
		entry.Forget(model.UnmeteredSeconds)
	}
}

// setConditions adds what the card did while a workload was on it, for some GPU seconds.
func (j *join) setConditions(row *Row, entry *Entry, seconds float64) {
	switch gpu := row.Device.GPU; {
	case j.metered(gpu):
		entry.Set(model.EnergyJoules, 0)
	case j.counterFailed(row):
		entry.Set(model.UnmeteredSeconds, seconds)
	}
	if row.StalledSeconds.OK() {
		entry.Set(model.StalledSeconds, 0) // followStalls enters the stalled time
	}

	device := j.devices[row.payer.Device]
	if device == nil {
		return
	}
	setReading(entry, model.MemoryTotal, device.Readings()[backend.MemoryTotal])
	if !j.in.observed() && j.in.From > 0 {
		return
	}
	card := &device.Card.Readings
	setReading(entry, model.TemperaturePeak, card[backend.Temperature])
	setReading(entry, model.PowerPeak, card[backend.Power].Times(0.001))
	if events := card[backend.ClockEvents]; events.OK() {
		entry.Set(model.ThrottledSeconds, 0)
		if model.ClockEvents(events.Value).Throttled() {
			entry.Set(model.ThrottledSeconds, seconds)
		}
	}
}

func setReading(entry *Entry, c model.Column, r backend.Reading) {
	if r.OK() {
		entry.Set(c, r.Value)
	}
}
