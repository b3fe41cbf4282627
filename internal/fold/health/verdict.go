// Package health says whether a host's GPUs, and the links between them, are fit for work, and
// what to do if they are not. Each rule finds one problem, and is in one of the rules_*.go files.
package health

import (
	"cmp"
	"fmt"
	"slices"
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
	for severity := range Critical + 1 {
		if severity.String() == string(word) {
			*s = severity
			return nil
		}
	}
	return fmt.Errorf("unknown severity %q", word)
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

// rank orders the actions by how much they fix: a reboot also resets, and a replacement also reboots.
func (a Action) rank() int {
	switch a {
	case Reset:
		return 1
	case Reboot:
		return 2
	case Replace:
		return 3
	default:
		return 0
	}
}

// HostName stands for the whole host, in messages and in commands.
const HostName = "host"

// A Subject is what has a problem: a GPU, an RDMA adapter or, if it is empty, the whole host.
// A GPU that the driver has never counted has only its address.
type Subject struct {
	UUID    string `json:"uuid,omitzero"`
	Address string `json:"pci_bus_id,omitzero"`
	Minor   string `json:"minor,omitzero"`
	// Index is the driver's number for the GPU. It is empty while the driver does not count the GPU.
	Index string `json:"index,omitzero"`
	// Adapter is the kernel's name for an RDMA adapter.
	Adapter string `json:"adapter,omitzero"`
}

// IsHost reports whether the subject is the whole host.
func (s Subject) IsHost() bool { return s == Subject{} }

// Name is what every message calls the subject.
func (s Subject) Name() string {
	switch {
	case s.IsHost():
		return HostName
	case s.Adapter != "" && s.Address != "":
		return "adapter " + s.Adapter + " (" + s.Address + ")"
	case s.Adapter != "":
		return "adapter " + s.Adapter
	default:
		return model.GPUName(s.Index, cmp.Or(s.Address, s.UUID))
	}
}

// ID names the subject in a command. An index would not do: it may pass to another card.
func (s Subject) ID() string {
	if s.IsHost() {
		return HostName
	}
	return cmp.Or(s.Address, s.UUID, s.Adapter)
}

// HasID reports whether an operator's word is the subject's index, UUID, PCI address or name.
func (s Subject) HasID(id string) bool {
	for _, own := range []string{s.Index, s.UUID, s.Adapter, s.ID()} {
		if own != "" && strings.EqualFold(own, id) {
			return true
		}
	}
	return false
}

// key stays the same when the subject's numbers change.
func (s Subject) key() string { return cmp.Or(s.UUID, s.Address, s.Adapter, s.Index) }

// A Problem is a rule that a subject breaks.
type Problem struct {
	Subject  `json:"gpu,omitzero"`
	Name     string   `json:"problem"`
	Severity Severity `json:"severity"`
	Action   Action   `json:"action"`
	// Cause says in a few words what is wrong, and Detail says it with the figures. Advice says what to do.
	Cause  string `json:"cause,omitzero"`
	Detail string `json:"detail,omitzero"`
	Advice string `json:"advice,omitzero"`
	// FromHistory is set if the problem rests on the past, so that acknowledge can end it.
	FromHistory bool `json:"from_history,omitzero"`
	// Xids holds the codes behind the problem xid, separated by spaces.
	Xids string `json:"xids,omitzero"`

	// Line is the kernel's, where the problem rests on one.
	Line string `json:"-"`
	// Reason is set if the problem is that the driver or the GPU is down.
	Reason backend.Reason `json:"-"`
	Start  Start          `json:"-"`
}

// Start describes a problem as it began. It does not change while the problem lasts.
type Start struct {
	// Device is the subject's name, and Users says who was on the GPU.
	Device, Cause, Advice, Users string
}

func (p Problem) key() string { return p.Name + "/" + p.Subject.key() }

// compareUrgency is positive if a problem is more severe than another, or asks for more.
func compareUrgency(a, b Problem) int {
	return cmp.Or(int(a.Severity-b.Severity), a.Action.rank()-b.Action.rank())
}

// A GPU is the verdict on one.
type GPU struct {
	Subject
	Status Severity
	// Unknown is set if it has no known problem, but nothing could be read of it either.
	Unknown bool
	// XidsFrom is the first record of the kernel log that is not acknowledged for it.
	XidsFrom uint64
}

// A Verdict is the result of the rules in one cycle.
type Verdict struct {
	// Problems has the critical ones first. Ignored holds those that the options leave out.
	Problems, Ignored []Problem
	// GPUs has the driver's in its order, and then those that it does not count.
	GPUs  []GPU
	Ports []PortStatus
	// GivenAway counts the GPUs that another driver has, or that the driver excludes. They are not judged.
	GivenAway int
	// Confined is set if this process cannot use some GPUs, which are then not judged.
	Confined bool
	// NoGPU is set on a host that has no NVIDIA GPU, has had none and expects none.
	NoGPU bool
	// Unseen says what could not be judged. Undecided says which expected hardware gave no usable
	// answer, so that the host cannot be called fit.
	Unseen, Undecided []string
	// Acknowledged holds the problems that the operator ended in this cycle.
	Acknowledged []Problem
}

// Find returns the GPU with an index, a UUID, or an address as nvidia-smi spells it.
func (v *Verdict) Find(id string) (GPU, bool) {
	for _, g := range v.GPUs {
		if g.HasID(id) {
			return g, true
		}
	}
	return GPU{}, false
}

// Knows reports whether an operator's word names the host, or one of its GPUs or adapters.
func (v *Verdict) Knows(id string) bool {
	_, isGPU := v.Find(id)
	hasPort := slices.ContainsFunc(v.Ports, func(p PortStatus) bool { return p.subject().HasID(id) })
	hasProblem := slices.ContainsFunc(slices.Concat(v.Problems, v.Acknowledged), func(p Problem) bool { return p.HasID(id) })
	return Subject{}.HasID(id) || isGPU || hasPort || hasProblem
}
