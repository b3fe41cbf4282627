package accounting

import (
	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// addTimeEntries adds a row's allocated time, and the time and energy of its processes.
func (j *join) addTimeEntries(row *Row) {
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
		seconds = 0 // the entries for its allocation have the throttled and unmetered time
	}
	j.setConditions(row, entry, seconds)
	if charge.Energy > 0 {
		entry.Set(model.EnergyJoules, float64(charge.Energy)/1000)
		entry.Set(model.ApportionedJoules, float64(charge.Apportioned)/1000)
	}
}

// setConditions sets the card's temperature, power and throttling, and whether its energy was
// metered, in an entry of that many GPU seconds.
func (j *join) setConditions(row *Row, entry *Entry, seconds float64) {
	switch {
	case j.metered(row):
		entry.Set(model.EnergyJoules, 0)
	case !j.mayCatchUp(row.Device.GPU):
		entry.Set(model.UnmeteredSeconds, seconds)
	}
	if row.StalledSeconds.OK() {
		entry.Set(model.StalledSeconds, 0) // trackStalls adds the stalled time
	}

	device := j.devices[row.payer.Device]
	if device == nil {
		return
	}
	setReading(entry, model.MemoryTotal, device.Readings()[backend.MemoryTotal])
	afterLongPause := j.in.From > 0 && !j.in.coversInterval()
	if afterLongPause {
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
