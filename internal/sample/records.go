package sample

import (
	"math"

	"gpu-textfile-collector/internal/model"
)

const (
	// instanceRatio is the part of a card that a MIG instance is.
	instanceRatio   = 2.0 / 7
	instanceProfile = "2g.35gb"
)

func (s *simulation) stream() string { return "sample-" + s.Name }

// recordHour adds the records of a queue's cards for one hour, or for a part of one.
func (s *simulation) recordHour(q *queueRun, hour span) {
	own := make([]model.Amounts, len(q.Cards))
	for i, card := range q.Cards {
		own[i].Set(model.CapacitySeconds, hour.seconds())
		own[i].Set(model.UnfitSeconds, 0)
		own[i].Set(model.EnergyJoules, card.IdleWatts*hour.seconds())
		own[i].Set(model.BusySeconds, 0)
		own[i].Set(model.OccupiedSeconds, 0)
	}
	own[0].Set(model.UnfitSeconds, hour.overlap(q.unfit).seconds())

	for i := range q.runs {
		r := &q.runs[i]
		during := hour.overlap(r.span)
		if during.seconds() == 0 {
			continue
		}
		utilization := min(r.utilization*(0.9+0.2*s.random.Float64()), 1)
		if s.random.Float64() < r.idle {
			utilization = 0
		}
		for c, card := range q.Cards {
			amounts := r.amounts(card, c == 0, during, utilization)
			s.addRecord(card, r.instance, r.workload, during, amounts)
			addToCard(&own[c], card, &amounts)
		}
	}
	for i, card := range q.Cards {
		s.addRecord(card, "", model.Workload{Kind: model.KindNone}, hour, own[i])
	}
}

// amounts returns what a run took of one card, at the utilization of its undisturbed time.
func (r *run) amounts(card Card, isFirstCard bool, during span, utilization float64) (a model.Amounts) {
	ratio := 1.0
	if r.instance != "" {
		ratio = instanceRatio
	}
	seconds := ratio * during.seconds()
	stalled := during.overlap(r.stalled).seconds()
	slowed := during.overlap(r.throttled).seconds()
	normal := seconds - stalled - slowed

	// A stalled card spins at little power. A throttled one is always busy, and the others wait for it.
	busy := stalled + utilization*normal
	work := 0.12*stalled + utilization*(normal+0.4*slowed)
	a.Set(model.ThrottledSeconds, 0)
	a.Set(model.TemperaturePeak, math.Round(35+40*utilization))
	if isFirstCard && slowed > 0 {
		busy += slowed
		a.Set(model.ThrottledSeconds, slowed)
		a.Set(model.TemperaturePeak, 91)
	} else {
		busy += 0.4 * utilization * slowed
	}

	if r.workload.Kind != model.KindUnit {
		a.Set(model.AllocatedSeconds, seconds)
		if utilization == 0 {
			a.Set(model.IdleSeconds, normal)
		}
	}
	if isFirstCard && r.crashes && during.until.Equal(r.until) {
		a.Set(model.Xids, 1)
	}
	wattsOfWork := card.MaxWatts - card.IdleWatts
	a.Set(model.BilledSeconds, seconds)
	a.Set(model.GPUSeconds, seconds)
	a.Set(model.SampledSeconds, seconds)
	a.Set(model.Utilization, busy)
	a.Set(model.StalledSeconds, stalled)
	a.Set(model.EnergyJoules, card.IdleWatts*seconds+wattsOfWork*work)
	a.Set(model.PowerPeak, math.Round(card.IdleWatts+wattsOfWork*utilization))
	a.Set(model.MemoryTotal, math.Round(ratio*card.MemoryBytes))
	a.Set(model.MemoryPeak, math.Round(0.9*r.utilization*ratio*card.MemoryBytes))
	return a
}

// addToCard enters a workload in the card's own record, which keeps only the energy of free time.
func addToCard(own *model.Amounts, card Card, workload *model.Amounts) {
	seconds := workload.Get(model.GPUSeconds)
	own.Set(model.BusySeconds, own.Get(model.BusySeconds)+workload.Get(model.Utilization))
	own.Set(model.OccupiedSeconds, own.Get(model.OccupiedSeconds)+seconds)
	own.Set(model.EnergyJoules, max(own.Get(model.EnergyJoules)-card.IdleWatts*seconds, 0))
}

func (s *simulation) addRecord(card Card, instance string, workload model.Workload, during span, amounts model.Amounts) {
	device := card.Device
	device.Host = s.Name
	if instance != "" {
		device.Instance = instance
		device.MIGProfile = instanceProfile
	}
	amounts.Round()
	s.history.Records = append(s.history.Records, model.Record{
		Stream: s.stream(), Number: uint64(len(s.history.Records) + 1),
		Start: during.from.UnixMilli(), End: during.until.UnixMilli(),
		Device: device, Workload: workload, Amounts: amounts,
	})
}
