package health

import (
	"slices"
	"strings"
)

// Memory is what outlives a reboot. It changes only when something happens.
type Memory struct {
	// Count is the most GPUs that the host has had, unless fewer were acknowledged.
	Count int    `json:"count,omitzero"`
	Cards []Card `json:"cards,omitzero"`
	Ports []Port `json:"ports,omitzero"`
	// PastFaults are the cards' recent hardware faults, oldest first.
	PastFaults []PastFault `json:"past_faults,omitzero"`

	// BootID names the boot that Marks belong to.
	BootID string `json:"boot_id,omitzero"`
	Open   []Open `json:"open,omitzero"`
	Marks  []Mark `json:"marks,omitzero"`
}

// An Open is a problem that has started and not ended.
type Open struct {
	ID string `json:"id"`
	Problem
	// FirstAdvice is set if the advice has changed since the start.
	FirstAdvice string `json:"first_advice,omitzero"`
	// Unrecorded is set while the problem has no events, because it is part of another problem's fault.
	Unrecorded bool `json:"unrecorded,omitzero"`
}

func (o Open) startedIn(bootID string) bool { return strings.HasPrefix(o.ID, bootID+"/") }

// A Mark says how much of a rising number the operator has acknowledged.
type Mark struct {
	Of   string `json:"of"`
	UpTo uint64 `json:"up_to"`
}

func (m Memory) clone() Memory {
	m.Cards = slices.Clone(m.Cards)
	m.Ports = slices.Clone(m.Ports)
	m.PastFaults = slices.Clone(m.PastFaults)
	m.Open = slices.Clone(m.Open)
	m.Marks = slices.Clone(m.Marks)
	return m
}

func (m Memory) equal(other Memory) bool {
	return m.Count == other.Count &&
		m.BootID == other.BootID &&
		slices.Equal(m.Cards, other.Cards) &&
		slices.Equal(m.Ports, other.Ports) &&
		slices.Equal(m.PastFaults, other.PastFaults) &&
		slices.Equal(m.Open, other.Open) &&
		slices.Equal(m.Marks, other.Marks)
}

// mergedWith adds what this boot's cycles have learnt to a stored memory.
func (m Memory) mergedWith(stored Memory, bootID string) Memory {
	merged := stored.clone()
	if merged.BootID != bootID {
		merged.BootID = bootID
		merged.Marks = nil
	}
	merged.Count = max(merged.Count, m.Count)
	merged.Marks = slices.Concat(m.Marks, merged.Marks)
	merged.Open = slices.DeleteFunc(merged.Open, func(o Open) bool { return o.startedIn(bootID) && m.open(o.key()) != nil })
	merged.Open = slices.Concat(m.Open, merged.Open)
	merged.Cards = appendMissing(merged.Cards, m.Cards, func(c Card) string { return c.Address })
	merged.Ports = appendMissing(merged.Ports, m.Ports, Port.key)
	merged.PastFaults = appendMissing(merged.PastFaults, m.PastFaults, func(f PastFault) PastFault { return f })
	return merged
}

// appendMissing appends the items whose key the list lacks.
func appendMissing[T any, K comparable](list, items []T, key func(T) K) []T {
	for _, item := range items {
		if !slices.ContainsFunc(list, func(listed T) bool { return key(listed) == key(item) }) {
			list = append(list, item)
		}
	}
	return list
}

// find returns the first item that matches, or nil.
func find[T any](list []T, matches func(T) bool) *T {
	if i := slices.IndexFunc(list, matches); i >= 0 {
		return &list[i]
	}
	return nil
}

// open returns the open problem with a key, or nil.
func (m *Memory) open(key string) *Open {
	return find(m.Open, func(o Open) bool { return o.key() == key })
}

func (m *Memory) mark(of string) uint64 {
	if mark := find(m.Marks, func(mark Mark) bool { return mark.Of == of }); mark != nil {
		return mark.UpTo
	}
	return 0
}

func (m *Memory) setMark(of string, upTo uint64) {
	m.Marks = slices.DeleteFunc(m.Marks, func(mark Mark) bool { return mark.Of == of })
	m.Marks = append(m.Marks, Mark{of, upTo})
}

// ReportsDown reports whether the driver or a GPU was down in the last cycle.
func (m *Memory) ReportsDown() bool {
	return slices.ContainsFunc(m.Open, func(o Open) bool { return o.Name == GPUDown || o.Name == DriverDown })
}
