package usage

import (
	"math"
	"slices"
	"strconv"
	"time"

	"gpu-textfile-collector/internal/model"
)

// Sums are what some records add up to.
type Sums struct {
	// Start and End are in milliseconds since 1970.
	Start, End int64
	model.Amounts

	// timeCost is the price of the billed time. unpriced is set if some of that has no price.
	timeCost float64
	unpriced bool
	// wholeCards is set if the sums have all records of their GPUs, and so may show the cards' own utilization.
	wholeCards bool
	// olderBusy and olderSampled are Utilization and SampledSeconds of the records from releases
	// that did not keep the card's utilization.
	olderBusy, olderSampled float64
	// measuredCapacity is the capacity of the records in which the card's utilization is known.
	measuredCapacity float64
}

// Merge adds other sums to these.
func (s *Sums) Merge(other *Sums) {
	if s.End == 0 {
		*s = *other
		return
	}
	s.Start = min(s.Start, other.Start)
	s.End = max(s.End, other.End)
	s.Add(&other.Amounts)
	s.timeCost += other.timeCost
	s.unpriced = s.unpriced || other.unpriced
	s.olderBusy += other.olderBusy
	s.olderSampled += other.olderSampled
	s.measuredCapacity += other.measuredCapacity
}

// BusyRatio is the cards' utilization over all observed time, with or without a process.
func (s *Sums) BusyRatio() (ratio float64, known bool) {
	if s.measuredCapacity == 0 {
		return 0, false
	}
	return s.Get(model.BusySeconds) / s.measuredCapacity, true
}

// Length is the time from the first record's start to the last one's end.
func (s *Sums) Length() time.Duration { return time.Duration(s.End-s.Start) * time.Millisecond }

// amountsFor returns the amounts from which a column is shown. Three workloads at 30 % each make
// a card at 90 %, which their mean does not show.
func (s *Sums) amountsFor(c model.Column) *model.Amounts {
	if c != model.Utilization || !s.wholeCards || s.Get(model.OccupiedSeconds) == 0 {
		return &s.Amounts
	}
	var card model.Amounts
	card.Set(model.Utilization, s.Get(model.BusySeconds)+s.olderBusy)
	card.Set(model.SampledSeconds, s.Get(model.OccupiedSeconds)+s.olderSampled)
	return &card
}

// Figure returns a column as the CSV and the JSON have it.
func (s *Sums) Figure(c model.Column) (value float64, known bool) { return s.amountsFor(c).Figure(c) }

// Text returns a column as a table has it.
func (s *Sums) Text(c model.Column) string {
	if format := model.Columns[c].Text; format != nil {
		return format(s.amountsFor(c))
	}
	value, known := s.Figure(c)
	if !known {
		return model.Unknown
	}
	return strconv.FormatFloat(value, 'f', -1, 64)
}

// Cost is unknown if a device has no price, or if only energy has one and the GPUs have no counter.
func (p *Prices) Cost(s *Sums) (cost float64, known bool) {
	pricesTime := slices.ContainsFunc(p.perHour, func(h hourlyPrice) bool { return h.price > 0 })
	hasPricedFigure := pricesTime || s.Known(model.EnergyJoules)
	cost = s.KWh()*p.perKWh + s.timeCost
	return math.Round(cost*1e6) / 1e6, p.Priced && hasPricedFigure && !s.unpriced
}

// CostText returns the cost as a table has it.
func (p *Prices) CostText(s *Sums) string {
	cost, known := p.Cost(s)
	if !known {
		return model.Unknown
	}
	return model.Decimals(cost, 2)
}
