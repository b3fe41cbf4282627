package health

import (
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/observed"
)

// topics names the readings that the rules rest on, and the collector that asks for each.
var topics = []struct {
	field           backend.Field
	name, collector string
}{
	{backend.RecoveryAction, "recovery action", "device"},
	{backend.ECCVolatileUncorrected, "ECC errors", "ecc"},
	{backend.RemapFailed, "row remapping", "ecc"},
	{backend.RetirementPending, "page retirement", "ecc"},
	{backend.ClockEvents, "slowdowns", "clocks"},
	{backend.PCIeWidth, "PCIe link", "pcie"},
	{backend.FabricState, "fabric state", "nvlink"},
}

// counted reports whether the driver counts the GPU, or has in this boot.
func (g *gpu) counted() bool { return g.Index != "" || g.UUID != "" }

// answers reports whether the GPU was asked, and is up.
func (g *gpu) answers() bool { return g.counted() && g.dev.Up() && !g.dev.Asleep }

// is reports whether a reading has a value.
func (g *gpu) is(field backend.Field, value float64) bool {
	return g.dev.Readings[field] == backend.Value(value)
}

// otherwise is the finding of a rule that saw no problem: none, unless a reading is lacking.
func (g *gpu) otherwise(fields ...backend.Field) finding {
	return finding{unknown: slices.ContainsFunc(fields, func(f backend.Field) bool {
		r := g.dev.Readings[f]
		return r.Status.Broken() || !r.OK() && !g.answers()
	})}
}

// sumUp gives each GPU the status of its worst problem. No GPU works while the driver is down.
func (j *judge) sumUp(problems []Problem) (gpus []GPU) {
	for _, g := range j.gpus {
		sum := GPU{Subject: g.Subject, XidsFrom: j.Memory.mark(logMark(g))}
		for _, p := range problems {
			if p.Subject == g.Subject || p.Name == DriverDown && g.counted() {
				sum.Status = max(sum.Status, p.Severity)
			}
		}
		failed, read := g.topics()
		sum.Unknown = sum.Status == OK && (!g.dev.Up() || len(failed) > 0 && read == 0)
		if g.counted() || sum.Status != OK {
			gpus = append(gpus, sum)
		}
	}
	return gpus
}

// topics returns those that could not be read, and how many were.
func (g *gpu) topics() (failed []string, read int) {
	for _, t := range topics {
		if r := g.dev.Readings[t.field]; r.Status.Broken() {
			failed = append(failed, t.name)
		} else if r.OK() {
			read++
		}
	}
	if g.dev.LinkStatus.Broken() {
		failed = append(failed, "NVLinks")
	}
	return failed, read
}

func (j *judge) unseen() (unseen []string) {
	for _, f := range j.Failures {
		if f.Source == observed.FromKernelLog || f.Source == observed.FromBus || f.Source == observed.FromHistory || f.Source == observed.FromSavedState {
			sentence := fmt.Sprintf("%s: %s", f.What, f.Cause)
			if f.Forbidden {
				sentence += "; run as root"
			}
			unseen = append(unseen, sentence)
		}
	}
	if j.Bus.Confined {
		unseen = append(unseen, "the GPUs that this process is kept from; run it outside the job or container")
	}
	var off []string
	for _, g := range j.gpus {
		if g.dev.Asleep {
			unseen = append(unseen, g.Name()+": its readings, since it is left asleep")
		}
		if !g.answers() {
			continue
		}
		if failed, _ := g.topics(); len(failed) > 0 {
			unseen = append(unseen, fmt.Sprintf("%s: its %s could not be read", g.Name(), strings.Join(failed, ", ")))
		}
		for _, t := range topics {
			if g.dev.Readings[t.field].Status == backend.NotRead && !slices.Contains(off, t.collector) {
				off = append(off, t.collector)
			}
		}
	}
	if !j.Consulted.Has(observed.FromKernelLog) {
		off = append(off, "xid")
	}
	if len(off) > 0 {
		unseen = append(unseen, "what the collectors that are off would read: "+strings.Join(off, ", "))
	}
	return unseen
}
