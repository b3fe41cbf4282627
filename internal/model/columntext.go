package model

import (
	"fmt"
	"strings"
)

// The forms that the columns have in a table.

// Unknown is how a table shows a figure that is not known.
const Unknown = "-"

// Decimals formats a number, and never shows a small one as 0.
func Decimals(value float64, places int) string {
	shown := fmt.Sprintf("%.*f", places, value)
	if value > 0 && strings.Trim(shown, "0.") == "" {
		return "<" + shown[:len(shown)-1] + "1"
	}
	return shown
}

func utilizationText(a *Amounts) string {
	if a.Get(SampledSeconds) == 0 {
		return Unknown
	}
	return fmt.Sprintf("%.0f%%", 100*a.Get(Utilization)/a.Get(SampledSeconds))
}

func countText(c Column) func(*Amounts) string {
	return func(a *Amounts) string { return fmt.Sprintf("%.0f", a.Get(c)) }
}

func hoursText(c Column) func(*Amounts) string {
	return func(a *Amounts) string {
		if !a.Known(c) {
			return Unknown
		}
		return Decimals(a.Get(c)/3600, 2)
	}
}

func idleText(a *Amounts) string {
	if !a.IdleKnown() {
		return Unknown
	}
	return Decimals(a.Get(IdleSeconds)/3600, 2)
}

func energyText(a *Amounts) string {
	if !a.Known(EnergyJoules) {
		return Unknown
	}
	return Decimals(a.KWh(), 3)
}

func memoryText(a *Amounts) string {
	if !a.Known(MemoryPeak) {
		return Unknown
	}
	return Decimals(a.Get(MemoryPeak)/(1<<30), 1) + " GiB"
}

// LabelHelp has the manual's line for each key of Labels.
var LabelHelp = map[string]string{
	"host":          "The host's name",
	"gpu":           "The card's UUID",
	"gpu_instance":  "The MIG instance's id",
	"minor":         "The card's minor number, as in `/dev/nvidia2`",
	"model":         "The card's name",
	"index":         "The card's number in `nvidia-smi` and in the other commands",
	"pci_bus_id":    "The card's PCI address",
	"mig_profile":   "The MIG instance's profile, such as `1g.10gb`",
	"workload_kind": "`pod`, `slurm_job`, `container` and so on, as in the metrics. `none` is the GPU itself: its capacity, and the energy of no workload",
	"workload":      "The job's id, or the name of the pod, container, unit or login",
	"namespace":     "The pod's namespace",
	"user":          "The user who pays",
	"account":       "The job's account",
	"cluster":       "The job's cluster, where Slurm names it",
	"partition":     "The job's partition, where Slurm names it",
	"pod_uid":       "The pod's UID",
}
