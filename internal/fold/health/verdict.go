// Package health says whether each GPU is fit for work, and what to do if it is not. One table
// of rules makes the verdict.
package health

import (
	"cmp"
	"fmt"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/model"
)

// A Severity is how bad a problem is. Its number is the metric's value and check's exit status.
type Severity int

// The severities.
const (
	OK Severity = iota
	Warning
	Critical
)

func (s Severity) String() string { return [...]string{"ok", "warning", "critical"}[s] }

// MarshalText stores a severity as its word.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText reads the word.
func (s *Severity) UnmarshalText(word []byte) error {
	for *s = range Critical + 1 {
		if s.String() == string(word) {
			return nil
		}
	}
	return fmt.Errorf("%q is no severity", word)
}

// An Action is what a problem asks of the operator.
type Action string

// The actions.
const (
	Inspect Action = "inspect"
	Reset   Action = "reset"
	Reboot  Action = "reboot"
	Replace Action = "replace"
)

// A Subject is a GPU or, if it is empty, the whole host. A GPU that the driver does not count
// has only its address.
type Subject struct {
	UUID    string `json:"uuid,omitzero"`
	Address string `json:"pci_bus_id,omitzero"`
	Minor   string `json:"minor,omitzero"`
	// Index is the driver's number for the GPU, as nvidia-smi takes it.
	Index string `json:"index,omitzero"`
}

// Name is what a person calls the subject: "GPU 3", "GPU 00000000:3B:00.0" or "host".
func (s Subject) Name() string {
	if s == (Subject{}) {
		return "host"
	}
	return model.GPUName(s.Index, cmp.Or(s.Address, s.UUID))
}

// ID names the subject in a command. An index would not do: it may pass to another card.
func (s Subject) ID() string { return cmp.Or(s.Address, s.UUID) }

// key outlasts a change of the GPU's numbers.
func (s Subject) key() string { return cmp.Or(s.UUID, s.Address, s.Index) }

// A Problem is a rule that a subject breaks.
type Problem struct {
	Subject  `json:"gpu,omitzero"`
	Name     string   `json:"problem"`
	Severity Severity `json:"severity"`
	Action   Action   `json:"action"`
	// Detail says what was seen, and Advice what to do.
	Detail string `json:"detail,omitzero"`
	Advice string `json:"advice,omitzero"`
	// FromHistory is set if the problem lasts until it is acknowledged.
	FromHistory bool `json:"from_history,omitzero"`

	// Line is the kernel's, where the problem rests on one.
	Line string `json:"-"`
	// Reason is set if the problem is that the driver or the GPU is down.
	Reason backend.Reason `json:"-"`
}

func (p Problem) key() string { return p.Name + "/" + p.Subject.key() }

// A GPU is the verdict on one.
type GPU struct {
	Subject
	Status Severity
	// Unknown is set if nothing is known against it, but nothing could be read of it either.
	Unknown bool
	// XidsFrom is the first record of the kernel log that is not acknowledged for it.
	XidsFrom uint64
}

// A Verdict is the result of the rules in one cycle.
type Verdict struct {
	// Problems has the critical ones first.
	Problems []Problem
	// GPUs has the driver's in its order, and then those that it does not count.
	GPUs []GPU
	// GivenAway counts the GPUs that another driver has. They are not judged.
	GivenAway int
	// Confined is set if this process is kept from some GPUs, which are then not judged.
	Confined bool
	// NoGPU is set on a host that has no NVIDIA GPU, has had none and expects none.
	NoGPU bool
	// Unseen says, in plain sentences, what could not be judged.
	Unseen []string
	// Acknowledged holds the problems that the operator ended in this cycle.
	Acknowledged []Problem
}

// Find returns the GPU with an index, a UUID, or an address as nvidia-smi spells it.
func (v *Verdict) Find(name string) (GPU, bool) {
	for _, g := range v.GPUs {
		if name != "" && (name == g.Index || strings.EqualFold(name, g.UUID) || strings.EqualFold(name, g.Address)) {
			return g, true
		}
	}
	return GPU{}, false
}
