// Package observed defines what one cycle reads from the driver and the host, as plain data.
//
// Its JSON is the format of a recording, so a key never changes. A recording replaces every
// string whose field is not tagged anonymize:"no".
package observed

import (
	"slices"
	"time"

	"gpu-textfile-collector/backend"
)

// An Observation is all that one cycle read. No later step changes it.
type Observation struct {
	Backend  string `json:"backend" anonymize:"no"`
	Hostname string `json:"hostname,omitzero"`
	BootID   string `json:"boot_id,omitzero"`
	// Uptime and Date are the boot clock and the calendar when the reading ended, and Took its length.
	Uptime time.Duration `json:"uptime_ns"`
	Date   time.Time     `json:"date"`
	Took   time.Duration `json:"took_ns"`
	// Suspended is how much of Uptime the host has spent suspended.
	Suspended time.Duration `json:"suspended_ns,omitzero"`
	// BootTime is in seconds since 1970. It is only read until the state has it.
	BootTime int64 `json:"boot_time,omitzero"`

	// Consulted says what the enabled collectors asked for. All else is empty, and means nothing.
	Consulted Sources  `json:"consulted"`
	Failures  Failures `json:"failures,omitzero"`

	// Snapshot is as the driver gave it: the GPUs are in slot order, and some may be nameless.
	Snapshot backend.Snapshot `json:"snapshot"`
	// Processes holds, by PID, those that the driver or the ledger has and /proc shows.
	Processes map[int]Identity `json:"processes,omitzero"`
	KernelLog KernelLog        `json:"kernel_log,omitzero"`
	Bus       Bus              `json:"bus,omitzero"`
	Kubelet   Kubelet          `json:"kubelet,omitzero"`
	Slurm     Slurm            `json:"slurm,omitzero"`
	Node
}

// A Source is something that a collector or a health rule reads.
type Source string

// The sources that have no file of their own in this package.
const (
	FromDriver Source = "driver"
	// FromOwners is the host's files that name a process and its owner.
	FromOwners Source = "owners"
	// FromAccounts is the ledger's division of energy and time.
	FromAccounts Source = "accounts"
	// FromSavedState is the state file. What counts on it is not published unless it was saved.
	FromSavedState Source = "saved_state"
)

// Sources is a set of sources.
type Sources []Source

// Has reports whether the source is in the set.
func (s Sources) Has(source Source) bool { return slices.Contains(s, source) }

// A Failure says that something could not be read from a source.
type Failure struct {
	Source Source `json:"source"`
	// What is missing, such as "pod names". It stays the same for as long as the failure lasts.
	What   string `json:"what" anonymize:"no"`
	Cause  string `json:"cause"`
	Advice string `json:"advice,omitzero" anonymize:"no"`
	// Forbidden is set if root would have succeeded.
	Forbidden bool `json:"forbidden,omitzero"`
}

// Failures are those of one cycle.
type Failures []Failure

// Of reports whether any of the sources failed.
func (fs Failures) Of(sources ...Source) bool {
	return slices.ContainsFunc(fs, func(f Failure) bool { return slices.Contains(sources, f.Source) })
}
