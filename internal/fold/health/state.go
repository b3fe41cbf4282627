package health

import (
	"maps"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
)

// State is what the verdict carries from cycle to cycle in one boot. Times are on the boot clock.
type State struct {
	// Bus is as it was last read.
	Bus    observed.Bus     `json:"bus,omitzero"`
	Trends map[string]Trend `json:"trends,omitempty"` // by UUID
	// Spans holds how long conditions have lasted, and Counters how error counts have risen.
	Spans    map[string]model.Interval `json:"spans,omitempty"`
	Counters map[string]Counter        `json:"counters,omitempty"`
	// Modes says, by address, whether a GPU is whole, partitioned or given away. ModeChangedAt is when one last changed.
	Modes         map[string]string `json:"modes,omitempty"`
	ModeChangedAt time.Duration     `json:"mode_changed_at,omitzero"`
	// IdleAt holds, by address, when a GPU that may sleep was read and found idle.
	IdleAt map[string]time.Duration `json:"idle_at,omitempty"`
	// UsersAtStart says, by an open problem's id, who was on its GPU. It is not in Memory, which anyone may read.
	UsersAtStart map[string]string `json:"users_at_start,omitempty"`

	Memory Memory `json:"memory,omitzero"`
	// Recalled is set once Memory includes what the data directory had. Unstored is set while the
	// directory lacks a change to it.
	Recalled bool `json:"recalled,omitzero"`
	Unstored bool `json:"unstored,omitzero"`
	// JudgedByOthers is set if the recalled memory came from runs of this boot whose state is not this one.
	JudgedByOthers bool `json:"judged_by_others,omitzero"`
	// Pending holds the events that may not be in the data directory yet.
	Pending []Event `json:"pending,omitzero"`
}

// A Trend is what one GPU has shown in this boot.
type Trend struct {
	// Links has a bit for each NVLink that was up.
	Links uint64 `json:"links,omitzero"`
	// Slow counts the readings under load in a row whose PCIe link was below the best. SlowLink is the last.
	Slow     int  `json:"slow,omitzero"`
	SlowLink Link `json:"slow_link,omitzero"`
	// OldECC is the part of the lifetime count of uncorrected errors that is no problem, if HasOldECC.
	OldECC    float64 `json:"old_ecc,omitzero"`
	HasOldECC bool    `json:"has_old_ecc,omitzero"`
	// ECCRose is set once a rise above OldECC has been seen without persistence mode.
	ECCRose bool `json:"ecc_rose,omitzero"`
	// Errors are the error counts when it last answered.
	Errors map[string]uint64 `json:"errors,omitempty"`
}

// clone returns a state that can be changed.
func (s State) clone() State {
	s.Trends = cloneMap(s.Trends)
	s.Spans = cloneMap(s.Spans)
	s.Counters = cloneMap(s.Counters)
	s.Modes = cloneMap(s.Modes)
	s.Memory = s.Memory.clone()
	s.Pending = slices.Clone(s.Pending)
	return s
}

// cloneMap never returns nil.
func cloneMap[V any](m map[string]V) map[string]V {
	clone := make(map[string]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// excludedDriver stands in for the driver of a GPU that NVIDIA's was told to leave alone.
const excludedDriver = "excluded"

// WithBus returns the state with an observation's bus, or with the last one if it could not be read.
func (s State) WithBus(o *observed.Observation) State {
	if !o.Failures.Of(observed.FromBus) {
		s.Bus = withExclusions(o.Bus, o.Snapshot.Driver)
	}
	s.IdleAt = s.idleTimes(o)
	return s
}

func withExclusions(bus observed.Bus, driver backend.Driver) observed.Bus {
	bus.GPUs = slices.Clone(bus.GPUs)
	for excluded := range strings.FieldsSeq(driver.Excluded) {
		for i := range bus.GPUs {
			if strings.EqualFold(bus.GPUs[i].Address, excluded) {
				bus.GPUs[i].Driver = excludedDriver
			}
		}
	}
	return bus
}

// Recall returns the state with the data directory's memory. It is merged with that of this boot's
// cycles, of which there are none unless the directory could not be read at first.
func (s State) Recall(stored Memory, bootID string) State {
	s.JudgedByOthers = stored.BootID == bootID
	s.Memory = s.Memory.mergedWith(stored, bootID)
	s.Recalled = true
	s.Unstored = !s.Memory.equal(stored)
	return s
}
