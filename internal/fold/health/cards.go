package health

import (
	"cmp"
	"fmt"
	"slices"
)

const maxCards = 1024

// A Card is a PCI slot with the GPU that was last in it. The best that the slot has shown stays
// with the slot, so that a replacement card cannot hide a fault.
type Card struct {
	UUID    string `json:"uuid"`
	Address string `json:"pci_bus_id,omitzero"`
	Model   string `json:"model,omitzero"`
	Serial  string `json:"serial,omitzero"`

	// Best is the fastest PCIe link. BestAccepted is set if acknowledge has lowered it to a slower link.
	Best         Link `json:"best_link,omitzero"`
	BestAccepted bool `json:"best_link_accepted,omitzero"`
	// NVLinks is the most that were up. NVLinksAccepted is set if that few were acknowledged.
	NVLinks         int  `json:"nvlinks,omitzero"`
	NVLinksAccepted bool `json:"nvlinks_accepted,omitzero"`
	// AcceptedSettings are those that were acknowledged to differ from the peers'.
	AcceptedSettings string `json:"accepted_settings,omitzero"`
}

// A Link is a state of a PCIe link.
type Link struct {
	Generation int `json:"generation"`
	Width      int `json:"width"`
}

func (c Card) describe() string {
	if c.Serial == "" {
		return c.UUID
	}
	return c.UUID + " with serial " + c.Serial
}

// cardOf returns a GPU's card or, for one with no UUID, the card that was at its address. If there
// is none, it returns an empty card that is not remembered.
func (j *judge) cardOf(s Subject) *Card {
	card := find(j.Memory.Cards, func(c Card) bool {
		if s.UUID != "" {
			return c.UUID == s.UUID
		}
		return s.Address != "" && c.Address == s.Address
	})
	return cmp.Or(card, &Card{})
}

// rememberCards puts each GPU into its slot. It forgets a card that is gone only once another has made up for it.
func (j *judge) rememberCards() {
	if j.Driver != nil {
		return
	}
	m := &j.Memory
	var cards []Card
	for _, g := range j.gpus {
		if g.UUID != "" && !isMissing(g.dev) {
			cards = append(cards, j.updatedCard(g))
		}
	}
	hasAll := j.countedGPUs() >= m.Count
	for _, old := range m.Cards {
		superseded := slices.ContainsFunc(cards, func(c Card) bool {
			return c.UUID == old.UUID || (c.Address != "" && c.Address == old.Address)
		})
		madeUpFor := hasAll && j.isGone(old)
		if !superseded && !madeUpFor && len(cards) < maxCards {
			cards = append(cards, old)
		}
	}
	slices.SortStableFunc(cards, func(a, b Card) int { return cmp.Compare(a.Address, b.Address) })
	m.Cards = cards
	m.Count = max(m.Count, j.countedGPUs())
}

// updatedCard returns the memory of a GPU's slot, with this GPU in it.
func (j *judge) updatedCard(g *gpu) Card {
	own := *j.cardOf(g.Subject)
	card := own
	if g.Address != "" && g.Address != own.Address {
		card = *j.cardOf(Subject{Address: g.Address})
		card.Address = g.Address
	}
	previous := card
	card.UUID = g.UUID
	card.Model = cmp.Or(g.dev.Name, own.Model)
	card.Serial = cmp.Or(g.dev.Serial, own.Serial)
	if previous.UUID == "" || previous.UUID == g.UUID {
		return card
	}

	// The old card's acknowledgements do not apply to the new one.
	card.AcceptedSettings = ""
	card.BestAccepted = false
	card.NVLinksAccepted = false
	if card.Model != "" && card.Model != previous.Model { // it may be slower by design, and have fewer links
		card.Best = Link{}
		card.NVLinks = 0
	}
	if j.allCardsAreNew() { // a cloud has moved the VM, which may now have another part of a mesh
		card.NVLinks = 0
	}
	j.record(g.Subject, Event{
		ID: fmt.Sprintf("%s/%d/swap/%s", j.BootID, j.Uptime, g.UUID), Kind: Swapped,
		Model: card.Model, Serial: card.Serial, OldUUID: previous.UUID, OldSerial: previous.Serial,
		Detail: "it took the place of " + previous.describe(),
	})
	return card
}

func (j *judge) allCardsAreNew() bool {
	return !slices.ContainsFunc(j.Memory.Cards, func(c Card) bool { return !j.isGone(c) })
}

// countedGPUs is the number of GPUs that the driver counts.
func (j *judge) countedGPUs() (count int) {
	for i := range j.Devices {
		if !isMissing(&j.Devices[i]) {
			count++
		}
	}
	return count
}

// isGone is false while a GPU that cannot say who it is may be the card.
func (j *judge) isGone(c Card) bool {
	for i := range j.Devices {
		dev := &j.Devices[i]
		mayBeCard := dev.UUID == "" && (dev.PCIBusID == "" || dev.PCIBusID == c.Address)
		if !isMissing(dev) && (dev.UUID == c.UUID || mayBeCard) {
			return false
		}
	}
	return true
}
