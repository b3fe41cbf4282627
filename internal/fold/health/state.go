package health

import (
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/internal/observed"
)

// State is what the verdict carries from cycle to cycle in one boot.
type State struct {
	// Bus is as it was last read.
	Bus    observed.Bus     `json:"bus,omitzero"`
	Trends map[string]Trend `json:"trends,omitzero"` // by UUID
	// IdleAt holds, by address, when a GPU that may sleep was read and found idle.
	IdleAt map[string]time.Duration `json:"idle_at,omitzero"`

	Memory Memory `json:"memory,omitzero"`
	// Recalled is set once Memory includes what the data folder had. Unstored is set while the
	// folder lacks a change to it.
	Recalled bool `json:"recalled,omitzero"`
	Unstored bool `json:"unstored,omitzero"`
	// Pending holds the events that may not be in the data folder yet.
	Pending []Event `json:"pending,omitzero"`
}

// A Trend is what one GPU has shown in this boot. Times are on the boot clock.
type Trend struct {
	// Links has a bit for each NVLink that was up.
	Links uint64 `json:"links,omitzero"`
	// Withdrawn is how many GPUs were partitioned or given away then. When that rises, links may go down until SettledAt.
	Withdrawn int           `json:"withdrawn,omitzero"`
	SettledAt time.Duration `json:"settled_at,omitzero"`
	// HotSince and HotAt are the first and last sight of the present thermal slowdown.
	HotSince time.Duration `json:"hot_since,omitzero"`
	HotAt    time.Duration `json:"hot_at,omitzero"`
	// Slow counts the readings under load in a row whose PCIe link was below the best. SlowLink is the last.
	Slow     int  `json:"slow,omitzero"`
	SlowLink Link `json:"slow_link,omitzero"`
	// OldECC is the part of the lifetime count of uncorrected errors that is no news, if HasOldECC.
	OldECC    float64 `json:"old_ecc,omitzero"`
	HasOldECC bool    `json:"has_old_ecc,omitzero"`
	// ECCRose is set once a rise above OldECC has been seen without persistence mode.
	ECCRose bool `json:"ecc_rose,omitzero"`
}

// A Link is a state of a PCIe link.
type Link struct {
	Generation int `json:"generation"`
	Width      int `json:"width"`
}

// Memory is what outlives a reboot. It changes only when something happens.
type Memory struct {
	// Count is the most GPUs that the host has had, unless fewer were acknowledged.
	Count int    `json:"count,omitzero"`
	Cards []Card `json:"cards,omitzero"`

	// BootID names the boot that Marks belong to.
	BootID string `json:"boot_id,omitzero"`
	Open   []Open `json:"open,omitzero"`
	Marks  []Mark `json:"marks,omitzero"`
}

// A Card is a GPU in its slot.
type Card struct {
	UUID    string `json:"uuid"`
	Address string `json:"pci_bus_id,omitzero"`
	Model   string `json:"model,omitzero"`
	Serial  string `json:"serial,omitzero"`
	Best    Link   `json:"best_link,omitzero"`
}

// An Open is a problem whose start is an event, and whose end is not yet.
type Open struct {
	ID string `json:"id"`
	Problem
}

// A Mark says how much of a rising number the operator has acknowledged.
type Mark struct {
	Of   string `json:"of"`
	UpTo uint64 `json:"up_to"`
}

func (m Memory) clone() Memory {
	m.Cards, m.Open, m.Marks = slices.Clone(m.Cards), slices.Clone(m.Open), slices.Clone(m.Marks)
	return m
}

func (m Memory) equal(other Memory) bool {
	return m.Count == other.Count && m.BootID == other.BootID &&
		slices.Equal(m.Cards, other.Cards) && slices.Equal(m.Open, other.Open) && slices.Equal(m.Marks, other.Marks)
}

// card returns the card with a UUID, or nil.
func (m *Memory) card(uuid string) *Card {
	if i := slices.IndexFunc(m.Cards, func(c Card) bool { return c.UUID == uuid }); i >= 0 {
		return &m.Cards[i]
	}
	return nil
}

// cardOf returns the subject's card or, for one with no UUID, the card that was at its address.
func (m *Memory) cardOf(s Subject) Card {
	for _, c := range m.Cards {
		if s.UUID == c.UUID || s.UUID == "" && s.Address != "" && s.Address == c.Address {
			return c
		}
	}
	return Card{}
}

func (m *Memory) mark(of string) uint64 {
	if i := slices.IndexFunc(m.Marks, func(mark Mark) bool { return mark.Of == of }); i >= 0 {
		return m.Marks[i].UpTo
	}
	return 0
}

func (m *Memory) setMark(of string, upTo uint64) {
	m.Marks = append(slices.DeleteFunc(m.Marks, func(mark Mark) bool { return mark.Of == of }), Mark{of, upTo})
}

// Recall returns the state with the data folder's memory. It is joined to that of this boot's
// cycles, of which there are none unless the folder could not be read at first.
func (s State) Recall(stored Memory, bootID string) State {
	own, m := s.Memory.clone(), stored.clone()
	if m.BootID != bootID {
		m.BootID, m.Marks = bootID, nil
	}
	m.Count, m.Marks = max(m.Count, own.Count), append(own.Marks, m.Marks...)
	m.Open = slices.Concat(own.Open, slices.DeleteFunc(m.Open, func(o Open) bool { return o.in(bootID) && findOpen(own.Open, o.key()) >= 0 }))
	for _, c := range own.Cards {
		if m.card(c.UUID) == nil {
			m.Cards = append(m.Cards, c)
		}
	}
	s.Memory, s.Recalled, s.Unstored = m, true, !m.equal(stored)
	return s
}

// in reports whether the problem started in a boot.
func (o Open) in(bootID string) bool { return strings.HasPrefix(o.ID, bootID+"/") }

func findOpen(open []Open, key string) int {
	return slices.IndexFunc(open, func(o Open) bool { return o.key() == key })
}
