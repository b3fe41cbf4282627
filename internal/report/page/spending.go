package page

import (
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/usage"
)

// spendingCharts returns the chart of energy, and that of cost if there is a price.
func (o *overviewReport) spendingCharts(axis *timeAxis, overTime []usage.Sums, total *usage.Sums) []*columnChart {
	chart := func(entry legendEntry, unit string, read func(*usage.Sums) (value float64, text string, known bool)) *columnChart {
		stacks := make([]stack, len(overTime))
		for i := range overTime {
			value, text, known := read(&overTime[i])
			switch {
			case known:
				stacks[i] = stack{[]float64{value}, text}
			case isEmpty(&overTime[i]) && o.hasRecords(axis.slots[i].window):
				stacks[i] = stack{[]float64{0}, "0"}
			}
		}
		_, entry.Value, _ = read(total)
		c := &columnChart{Title: entry.Label, Unit: unit + " per " + string(axis.Step), Time: axis, Legend: []legendEntry{entry}}
		c.plot(stacks)
		return c
	}

	energy := chart(legendEntry{Class: "energy", Label: "Energy"}, "kWh", func(s *usage.Sums) (float64, string, bool) {
		return s.KWh(), withCommas(s.Text(model.EnergyJoules)) + " kWh", s.Known(model.EnergyJoules)
	})
	if !o.Priced {
		energy.Note = "Add --price.kwh or --price.gpu-hour to see the cost."
		return []*columnChart{energy}
	}
	cost := chart(legendEntry{Class: "cost", Label: "Cost"}, "Cost", func(s *usage.Sums) (float64, string, bool) {
		value, known := o.Cost(s)
		return value, withCommas(o.CostText(s)), known && !isEmpty(s)
	})
	return []*columnChart{energy, cost}
}
