// Package events selects the events of the fault history, groups them into faults, and prints them.
package events

import (
	"io"
	"slices"
	"strings"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

// WriteJSON prints events or cards as JSON Lines.
func WriteJSON[T history.Line | Card](out io.Writer, values []T) error {
	for _, value := range values {
		if err := text.WriteJSON(out, value); err != nil {
			return err
		}
	}
	return nil
}

// A slot is a PCI address of one host.
type slot struct{ host, address string }

// OfGPUs returns the events of the GPUs with one of the ids: an index, a UUID, a serial or a PCI address.
func OfGPUs(lines []history.Line, ids []string) []history.Line {
	wanted := map[string]bool{}
	for _, id := range ids {
		if address, ok := observed.PCIAddress(id); ok {
			id = address
		}
		wanted[strings.ToLower(id)] = true
	}
	isWanted := func(id string) bool { return id != "" && wanted[strings.ToLower(id)] }

	// An event has no index once the driver has lost its GPU, so it goes by the others of its slot.
	indexed := map[slot]bool{}
	for _, line := range lines {
		if isWanted(line.Index) {
			indexed[slot{line.Host, line.Address}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(lines), func(e history.Line) bool {
		byID := slices.ContainsFunc([]string{e.Index, e.UUID, e.Serial, e.Address, e.OldUUID, e.OldSerial}, isWanted)
		bySlot := e.Index == "" && indexed[slot{e.Host, e.Address}]
		return !byID && !bySlot
	})
}
