package events

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

// A Card sums up the faults of one GPU, in any slot and on any host.
type Card struct {
	// Host, Index and Address say where it was at its last fault.
	Host    string `json:"host"`
	Index   string `json:"index,omitzero"`
	Address string `json:"pci_bus_id,omitzero"`
	UUID    string `json:"uuid,omitzero"`
	Model   string `json:"model,omitzero"`
	Serial  string `json:"serial,omitzero"`

	Critical int       `json:"critical_faults"`
	Warning  int       `json:"warning_faults"`
	Last     time.Time `json:"last"`
	// Faults counts them by name, such as "Xid 79" or "power_brake".
	Faults map[string]int `json:"faults"`
}

// ByGPU returns the cards that had a fault, the worst first. A program's Xids do not count.
func ByGPU(lines []history.Line) []Card {
	var cards []Card
	positions := map[string]int{}
	for _, f := range faultsOf(lines) {
		e := f.main
		ofGPU := e.Adapter == "" && e.Kind != health.LoggedSXid && (e.UUID != "" || e.Address != "")
		if !ofGPU || f.severity() == health.OK {
			continue
		}
		id := cmp.Or(e.UUID, e.Host+" "+e.Address)
		if _, listed := positions[id]; !listed {
			positions[id] = len(cards)
			cards = append(cards, Card{UUID: e.UUID, Faults: map[string]int{}})
		}
		cards[positions[id]].add(f)
	}
	slices.SortStableFunc(cards, func(a, b Card) int { return cmp.Or(b.Critical-a.Critical, b.Warning-a.Warning, b.Last.Compare(a.Last)) })
	return cards
}

func (c *Card) add(f *fault) {
	e := f.main
	c.Host = e.Host
	c.Index = e.Index
	c.Address = e.Address
	c.Model = cmp.Or(e.Model, c.Model)
	c.Serial = cmp.Or(e.Serial, c.Serial)
	c.Last = e.Time
	c.Faults[nameOf(e)]++
	if f.severity() == health.Critical {
		c.Critical++
	} else {
		c.Warning++
	}
}

// AddCards adds a table, if there are any. Each kind of fault has a line, so that no name is cut.
func AddCards(page *text.Page, cards []Card, zone *time.Location) {
	if len(cards) == 0 {
		return
	}
	columns := []text.Column{
		{Title: "HOST"}, {Title: "GPU"}, {Title: "SERIAL"}, {Title: "MODEL", DropOrder: 2},
		{Title: "CRIT", AlignRight: true}, {Title: "WARN", AlignRight: true}, {Title: "LAST", DropOrder: 1}, {Title: "FAULTS"},
	}
	var rows [][]text.Cell
	for _, c := range cards {
		name := strings.TrimPrefix(model.GPUName(c.Index, cmp.Or(c.Address, c.UUID)), "GPU ")
		faults := c.countedFaults()
		var row []text.Cell
		for _, cell := range []string{c.Host, name, c.Serial, c.Model, fmt.Sprint(c.Critical), fmt.Sprint(c.Warning), c.Last.In(zone).Format(time.DateOnly), faults[0]} {
			row = append(row, text.Cell{Text: cmp.Or(cell, model.Unknown)})
		}
		rows = append(rows, row)
		for _, fault := range faults[1:] {
			rows = append(rows, append(make([]text.Cell, len(columns)-1), text.Cell{Text: fault}))
		}
	}
	page.Table(columns, rows)
}

// FaultList has the most frequent first.
func (c *Card) FaultList() string { return strings.Join(c.countedFaults(), ", ") }

func (c *Card) countedFaults() []string {
	names := slices.Sorted(maps.Keys(c.Faults))
	slices.SortStableFunc(names, func(a, b string) int { return c.Faults[b] - c.Faults[a] })
	for i, name := range names {
		if count := c.Faults[name]; count > 1 {
			names[i] = fmt.Sprintf("%s (%d)", name, count)
		}
	}
	return names
}
