package health

import (
	"fmt"

	"gpu-textfile-collector/backend"
)

const (
	uncorrectedECC = "uncorrected_ecc"
	// retiredPagesLimit is NVIDIA's criterion for replacing a card from before Ampere.
	retiredPagesLimit = 60
)

func memoryRules() []rule {
	return []rule{
		flagRule("row_remap_failed", Critical, backend.RemapFailed,
			found(Replace, "a bad memory row could not be remapped", adviseReplace)),
		flagRule("sram_threshold", Critical, backend.SRAMThresholdExceeded,
			found(Replace, "its uncorrectable SRAM errors exceed NVIDIA's threshold", adviseReplace)),
		{name: "retired_pages", severity: Critical, fields: []backend.Field{backend.RetiredSingleBit, backend.RetiredDoubleBit}, gpu: findRetiredPages},
		flagRule("memory_unrepairable", Critical, backend.MemoryUnrepairable,
			found(Inspect, "the driver reports memory that it cannot repair", "drain the GPU, run `nvidia-bug-report.sh`, and ask the vendor for the field diagnostic")),
		{
			name: uncorrectedECC, severity: Critical,
			fields: []backend.Field{backend.ECCVolatileUncorrected}, alsoReads: []backend.Field{backend.ECCUncorrected, backend.PersistenceMode},
			gpu: findUncorrectedECC, accept: acceptLifetimeECC, latches: true,
		},
		{name: "row_remap_pending", severity: Warning, fields: []backend.Field{backend.RemapPending, backend.RetirementPending}, gpu: findRemapPending},
		{name: "repair_pending", severity: Warning, fields: []backend.Field{backend.ChannelRepairPending, backend.TPCRepairPending}, gpu: findRepairPending},
		flagRule("spare_rows_exhausted", Warning, backend.BanksWithoutSpareRows,
			found(Inspect, "a memory bank has no spare row left", "plan to replace the card: the next bad row in that bank cannot be remapped")),
		flagRule("inforom_corrupt", Warning, backend.InforomCorrupt,
			found(Inspect, "its infoROM is corrupt", "run `nvidia-bug-report.sh`, and ask the vendor to reflash or replace the card")),
	}
}

// flagRule is a rule whose finding holds while a field is above 0.
func flagRule(name string, severity Severity, field backend.Field, f finding) rule {
	return rule{name: name, severity: severity, fields: []backend.Field{field}, gpu: func(_ *judge, g *gpu) finding {
		if g.above(field, 0) {
			return f
		}
		return finding{}
	}}
}

func findRetiredPages(_ *judge, g *gpu) finding {
	pages := g.reading(backend.RetiredSingleBit).Value + g.reading(backend.RetiredDoubleBit).Value
	if pages < retiredPagesLimit {
		return finding{}
	}
	return found(Replace, "too many memory pages are retired", adviseReplace).
		withDetail(fmt.Sprintf("%.0f memory pages are retired, and NVIDIA replaces a card at %d", pages, retiredPagesLimit))
}

// followECC keeps the lifetime count at which all was well. Without persistence mode the volatile
// count is lost with the last client, and only a rise of the lifetime count shows its errors.
func (g *gpu) followECC() {
	lifetime := g.reading(backend.ECCUncorrected)
	t := &g.trend
	switch {
	case !lifetime.OK():
	case !t.HasOldECC || lifetime.Value < t.OldECC:
		t.OldECC = lifetime.Value
		t.HasOldECC = true
		t.ECCRose = false
	case g.is(backend.PersistenceMode, 0) || t.ECCRose:
		t.ECCRose = lifetime.Value > t.OldECC
	case !g.reading(backend.PersistenceMode).Status.Broken():
		t.OldECC = lifetime.Value
	}
}

func findUncorrectedECC(_ *judge, g *gpu) finding {
	g.followECC()
	f := found(Reset, "uncorrected memory errors", g.adviseReset()+"; restart its jobs, and replace it if this recurs")
	switch {
	case g.above(backend.ECCVolatileUncorrected, 0):
		return f.withDetail(fmt.Sprintf("%s since the driver was loaded: %.0f", f.Cause, g.reading(backend.ECCVolatileUncorrected).Value))
	case g.above(backend.ECCUncorrected, g.trend.OldECC):
		return f.withDetail(fmt.Sprintf("%s in this boot: %.0f", f.Cause, g.reading(backend.ECCUncorrected).Value-g.trend.OldECC)).fromHistory()
	default:
		return finding{unknown: g.is(backend.PersistenceMode, 0) && g.reading(backend.ECCUncorrected).Status.Broken()}
	}
}

func acceptLifetimeECC(j *judge, s Subject) { j.gpuOf(s).trend.HasOldECC = false }

func findRemapPending(_ *judge, g *gpu) finding {
	switch {
	case g.is(backend.RemapPending, 1):
		return found(Reset, "a bad memory row waits to be remapped", g.adviseReset())
	case g.is(backend.RetirementPending, 1):
		return found(Reset, "a bad memory page waits to be retired", g.adviseReset())
	default:
		return finding{}
	}
}

func findRepairPending(_ *judge, g *gpu) finding {
	const advice = "reboot when the host is free"
	switch {
	case g.is(backend.ChannelRepairPending, 1):
		return found(Reboot, "a memory channel waits to be replaced by a spare", advice)
	case g.is(backend.TPCRepairPending, 1):
		return found(Reboot, "a compute unit (TPC) waits to be replaced by a spare", advice)
	default:
		return finding{}
	}
}
