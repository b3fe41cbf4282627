package page

import (
	"cmp"
	"slices"
	"strconv"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/events"
	"gpu-textfile-collector/internal/report/usage"
	"gpu-textfile-collector/internal/write/history"
)

// maxFaultyCards is how many cards the table lists.
const maxFaultyCards = 12

// A faultTable lists the cards that had faults in the period, the worst first.
type faultTable struct {
	Cards []faultyCard
	// Count includes the cards that are not listed, of which there are More.
	Count, More int

	critical int
}

type faultyCard struct {
	Serial, Model, Host, GPU string
	Critical, Warning        int
	Faults, Last             string
}

// newFaultTable returns nil for a page of only some workloads: the cards' faults are not theirs.
func newFaultTable(q *usage.Query, lines []history.Line) *faultTable {
	if q.SelectsWorkloads() {
		return nil
	}
	selected := slices.DeleteFunc(slices.Clone(lines), func(l history.Line) bool { return !q.Contains(l.Time) || !q.Hosts.Match(l.Host) })
	cards := events.ByGPU(selected)
	table := &faultTable{Count: len(cards), More: max(len(cards)-maxFaultyCards, 0)}
	for i, c := range cards {
		if c.Critical > 0 {
			table.critical++
		}
		if i >= maxFaultyCards {
			continue
		}
		table.Cards = append(table.Cards, faultyCard{
			Serial: cmp.Or(c.Serial, c.UUID, model.Unknown), Model: c.Model,
			Host: c.Host, GPU: model.GPUName(c.Index, c.Address),
			Critical: c.Critical, Warning: c.Warning,
			Faults: c.FaultList(), Last: c.Last.In(q.Now.Location()).Format(dateLayout),
		})
	}
	return table
}

func (t *faultTable) figures() []figure {
	if t == nil {
		return nil
	}
	f := figure{Key: "faulty_cards", Exact: strconv.Itoa(t.Count), Label: "Cards with faults", Value: strconv.Itoa(t.Count), Note: "in this period"}
	if t.Count > 0 {
		f.Note = strconv.Itoa(t.critical) + " with a critical one"
	}
	return []figure{f}
}
