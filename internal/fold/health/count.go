package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
)

// The rule on how many GPUs there are, and the cards that it remembers.

const maxCards = 1024

func (c Card) describe() string {
	if c.Serial == "" {
		return c.UUID
	}
	return c.UUID + " with serial " + c.Serial
}

// present is the number of GPUs that the driver counts.
func (j *judge) present() (n int) {
	for i := range j.Devices {
		if !missing(&j.Devices[i]) {
			n++
		}
	}
	return n
}

// accounted also has the GPUs that went in this boot, which are down, and those of the remembered
// cards that are given away.
func (j *judge) accounted() (n int) {
	for _, c := range j.Memory.Cards {
		if j.Bus.GivenAway(c.Address) {
			n++
		}
	}
	for _, g := range j.gpus {
		if g.counted() {
			n++
		}
	}
	return n
}

func tooFew(j *judge) finding {
	const advice = "look for the card in `lspci -d 10de:` and `dmesg`, and check its power and seating"
	switch {
	case j.Driver != nil || j.Bus.Confined:
		return finding{unknown: true}
	case j.present()+j.givenAway < j.ExpectedGPUs:
		return found(Inspect, fmt.Sprintf("the driver counts %d of the %d GPUs that are expected%s", j.present(), j.ExpectedGPUs, j.gone()), advice)
	case j.accounted() >= j.Memory.Count:
		return finding{}
	case j.Failures.Of(observed.FromBus): // the others may be given away
		return finding{unknown: true}
	}
	f := found(Inspect, fmt.Sprintf("the driver counts %d of the %d GPUs of an earlier boot%s", j.present(), j.Memory.Count, j.gone()), advice)
	f.Severity = Warning
	return f.fromHistory()
}

// gone names the remembered cards that are not there.
func (j *judge) gone() string {
	var names []string
	for _, c := range j.Memory.Cards {
		if j.lacks(c) && !j.Bus.GivenAway(c.Address) && len(names) < 8 {
			names = append(names, c.describe()+" at "+c.Address)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; gone: " + strings.Join(names, ", ")
}

// lacks knows a card by its address while the GPU there cannot say who it is.
func (j *judge) lacks(c Card) bool {
	for i := range j.Devices {
		if dev := &j.Devices[i]; !missing(dev) && (dev.UUID == c.UUID || dev.UUID == "" && cmp.Or(dev.PCIBusID, c.Address) == c.Address) {
			return false
		}
	}
	return true
}

// rememberCards adds the GPUs to the memory. It drops a card only once another has made up for it.
func (j *judge) rememberCards() {
	if j.Driver != nil {
		return
	}
	m := &j.Memory
	for _, g := range j.gpus {
		if g.UUID == "" || missing(g.dev) {
			continue
		}
		if m.card(g.UUID) == nil && len(m.Cards) < maxCards {
			m.Cards = append(m.Cards, Card{UUID: g.UUID})
		}
		if c := m.card(g.UUID); c != nil {
			if g.Address != "" && g.Address != c.Address {
				c.Address, c.Best = g.Address, Link{}
			}
			c.Model, c.Serial = cmp.Or(g.dev.Name, c.Model), cmp.Or(g.dev.Serial, c.Serial)
		}
	}
	if j.present() >= m.Count {
		m.Count, m.Cards = j.present(), slices.DeleteFunc(m.Cards, j.lacks)
	}
}

func forgetCount(j *judge, _ *gpu) {
	j.Memory.Count = j.present()
	j.rememberCards()
}
