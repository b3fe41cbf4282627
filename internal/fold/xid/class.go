package xid

import (
	"slices"

	"gpu-textfile-collector/internal/observed"
)

// The classes of an error: whose fault it most likely is.
const (
	Application   = "application"
	Hardware      = "hardware"
	Informational = "informational"
	Unknown       = "unknown"
)

// A Remedy is what an error asks of the operator.
type Remedy int

// The remedies, from the least.
const (
	Nothing Remedy = iota
	Reset
	Reboot
	CheckCables
)

// Codes with a meaning outside the table.
const (
	// FellOffTheBus is the code of a GPU that is gone from PCIe.
	FellOffTheBus = 79
	// TornDown and RecoveryActionChanged follow other errors, and add nothing to them.
	TornDown              = 45
	RecoveryActionChanged = 154

	// The SXids about heat. Only the first can be fatal.
	switchOverheats    = 10004
	switchCoolsDown    = 10005
	switchHeatAllClear = 28002
)

// An entry describes some codes. The remedies are the first actions in NVIDIA's Xid catalogue.
type entry struct {
	codes   []int
	class   string
	remedy  Remedy
	meaning string
}

var (
	// linkCodes say in their line whether they are fatal.
	linkCodes = []int{144, 145, 146, 147, 148, 149, 150}

	entries = []entry{
		{[]int{8}, Application, Nothing, "a program's work stalled"},
		{[]int{13}, Application, Nothing, "a program's kernel faulted"},
		{[]int{31}, Application, Nothing, "a program used a bad address"},
		{[]int{11, 25, 32, 69, 80}, Application, Nothing, "a program sent bad commands"},
		{[]int{39, 40, 41, 70, 71, 72, 75, 76, 77, 85, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135}, Application, Nothing, "a program's copy failed"},
		{[]int{60, 68, 82, 83, 84, 86, 88, 89, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 139}, Application, Nothing, "a program's video or image work failed"},
		{[]int{43}, Application, Nothing, "a faulting program was stopped"},

		{[]int{TornDown}, Informational, Nothing, "work was torn down after an earlier error or a kill"},
		{[]int{63}, Informational, Nothing, "bad memory is marked, and is retired at the next reset"},
		{[]int{92}, Informational, Nothing, "many memory errors were corrected"},
		{[]int{RecoveryActionChanged}, Informational, Nothing, "the driver changed the recovery action that it asks for"},
		{[]int{171, 172}, Informational, Nothing, "the location of an uncorrectable memory error"},
		{[]int{37, 38, 44, 66, 67, 93, 106, 107, 121, 137, 141, 152, 153, 157, 160, 161}, Informational, Nothing, "a notice that needs no action"},

		{[]int{94}, Hardware, Nothing, "a memory error hit one program, which must be restarted"},
		{[]int{46}, Hardware, Reset, "the GPU stopped processing"},
		{[]int{48, 140}, Hardware, Reset, "an uncorrectable memory error"},
		{[]int{62}, Hardware, Reset, "a controller in the GPU halted"},
		{[]int{64}, Hardware, Reset, "bad memory could not be retired"},
		{[]int{74, 136, 155}, Hardware, Reset, "an NVLink failed"},
		{linkCodes, Hardware, Reset, "a fatal NVLink error"},
		{[]int{95}, Hardware, Reset, "a memory error hit every program"},
		{[]int{109}, Hardware, Reset, "a switch between programs timed out"},
		{[]int{110}, Hardware, Reset, "a security fault in the GPU"},
		{[]int{119, 120, 175}, Hardware, Reset, "the GSP firmware hung or failed"},
		{[]int{143}, Hardware, Reset, "the GPU failed to initialize"},
		{[]int{156}, Hardware, Reset, "a part of the GPU was taken out of use"},
		{[]int{158}, Hardware, Reset, "a fatal timeout in the GPU"},
		{[]int{FellOffTheBus}, Hardware, Reboot, "the GPU fell off the bus"},
		{[]int{151}, Hardware, Reboot, "a confidential VM's keys could not be rotated"},
		{[]int{54}, Hardware, CheckCables, "auxiliary power is not connected"},
	}
)

// describe finds the entry for an error, which a line may have called not fatal.
func describe(code int, ofSwitch, nonFatal bool) entry {
	switch {
	case ofSwitch && code == switchOverheats && !nonFatal:
		return entry{class: Hardware, remedy: Reboot, meaning: "an NVSwitch overheated and shut down"}
	case ofSwitch && slices.Contains([]int{switchOverheats, switchCoolsDown, switchHeatAllClear}, code):
		return entry{class: Informational, meaning: "an NVSwitch started or stopped slowing down for heat"}
	case ofSwitch && nonFatal:
		return entry{class: Informational, meaning: "an NVSwitch error that is not fatal"}
	case ofSwitch:
		return entry{class: Hardware, remedy: Reboot, meaning: "an NVSwitch failed"}
	case nonFatal && slices.Contains(linkCodes, code):
		return entry{class: Informational, meaning: "an NVLink error that is not fatal"}
	}
	for _, e := range entries {
		if slices.Contains(e.codes, code) {
			return e
		}
	}
	return entry{class: Unknown, meaning: "see NVIDIA's Xid catalogue"}
}

func keyOf(x observed.XidKind) Key {
	nonFatal := x.NonFatal
	if x.Switch && x.Code == switchOverheats {
		nonFatal = !x.ShutsDown
	}
	return Key{Address: x.Address, Code: x.Code, Class: describe(x.Code, x.Switch, nonFatal).class, Switch: x.Switch}
}

func (k Key) entry() entry { return describe(k.Code, k.Switch, k.Class == Informational) }

// Meaning says in a few words what happened.
func (k Key) Meaning() string { return k.entry().meaning }

// Remedy says what the error asks of the operator.
func (k Key) Remedy() Remedy { return k.entry().remedy }
