package health

import (
	"fmt"
	"slices"
	"strings"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/xid"
	"gpu-textfile-collector/internal/observed"
)

// The rules on errors that the driver reports: in the kernel log, and of the GPU's memory.

const adviseReboot = "drain the host, run `nvidia-bug-report.sh`, and reboot"

func (g *gpu) adviseReset() string {
	if g.Index == "" || g.ID() == "" {
		return adviseReboot
	}
	return fmt.Sprintf("drain the GPU, then run `nvidia-smi --gpu-reset -i %s` or reboot", g.ID())
}

func recoveryRequested(_ *judge, g *gpu) finding {
	r := g.dev.Readings[backend.RecoveryAction]
	if !r.OK() || r.Value == 0 {
		return g.otherwise(backend.RecoveryAction)
	}
	switch r.Value {
	case 1, 4, 6:
		return found(Reset, "the driver asks for a reset", g.adviseReset())
	case 2, 7:
		return found(Reboot, "the driver asks for a reboot", adviseReboot)
	case 3:
		return found(Inspect, "the driver asks to drain peer-to-peer traffic", "end the jobs that span GPUs; the driver then says whether it needs a reset")
	case 5:
		return found(Inspect, "the driver asks to recover the IMEX domain", "check `systemctl status nvidia-imex` on the hosts of the domain")
	default:
		return found(Inspect, fmt.Sprintf("the driver asks for recovery action %v", r.Value), "see GPU Recovery Action in `nvidia-smi -q`")
	}
}

func switchXids(j *judge) finding {
	return j.xids(nil, func(c xid.Count) bool { return c.Switch })
}

func gpuXids(j *judge, g *gpu) finding {
	return j.xids(g, func(c xid.Count) bool {
		dev := xid.GPUAt(j.Devices, c.Address)
		return !c.Switch && (dev == g.dev || dev == nil && c.Address == g.Address)
	})
}

// xids makes one problem of the errors that ask for something, with the largest remedy.
func (j *judge) xids(g *gpu, belongs func(xid.Count) bool) finding {
	var grave []xid.Count
	for _, c := range j.Xids.Counts {
		if c.Class == xid.Hardware && c.Remedy() != xid.Nothing && belongs(c) && c.Since(j.Memory.mark(logMark(g))) {
			grave = append(grave, c)
		}
	}
	if len(grave) == 0 {
		return finding{unknown: j.Failures.Of(observed.FromKernelLog)}
	}
	slices.SortStableFunc(grave, func(a, b xid.Count) int { return int(b.Remedy() - a.Remedy()) })
	var parts []string
	for _, c := range grave[:min(len(grave), 5)] {
		if c.Switch {
			parts = append(parts, fmt.Sprintf("SXid %d at %s (%s)", c.Code, c.Address, c.Meaning()))
		} else {
			parts = append(parts, fmt.Sprintf("Xid %d (%s)", c.Code, c.Meaning()))
		}
	}
	f := found(Reboot, "the kernel log has "+strings.Join(parts, ", "), adviseReboot)
	switch grave[0].Remedy() {
	case xid.Reset:
		f.Action, f.Advice = Reset, g.adviseReset()
	case xid.CheckCables:
		f.Action, f.Advice = Inspect, "power the host off, and check the card's power cables"
	}
	if i := slices.IndexFunc(j.Xids.New, func(e xid.Error) bool { return e.Key == grave[0].Key }); i >= 0 {
		f.Line = j.Xids.New[i].Line
	}
	return f.fromHistory()
}

// logMark names how much of the kernel log is acknowledged for a GPU, or for the switches.
func logMark(g *gpu) string {
	if g == nil {
		return "kernel_log"
	}
	return "kernel_log/" + g.Address
}

func forgetKernelLog(j *judge, g *gpu) {
	j.Memory.setMark(logMark(g), max(j.Xids.Next, j.Memory.mark(logMark(g))))
}

// followECC keeps the lifetime count at which all was well. Without persistence mode the volatile
// count is lost with the last client, and only a rise of the lifetime count shows its errors.
func (g *gpu) followECC() {
	lifetime, t := g.dev.Readings[backend.ECCUncorrected], &g.trend
	forgetful := g.is(backend.PersistenceMode, 0)
	switch {
	case !lifetime.OK():
	case !t.HasOldECC || lifetime.Value < t.OldECC:
		t.OldECC, t.HasOldECC, t.ECCRose = lifetime.Value, true, false
	case forgetful || t.ECCRose:
		t.ECCRose = lifetime.Value > t.OldECC
	case !g.dev.Readings[backend.PersistenceMode].Status.Broken():
		t.OldECC = lifetime.Value
	}
}

func uncorrectedECC(_ *judge, g *gpu) finding {
	advice := func() string { return g.adviseReset() + "; restart its jobs, and replace it if this recurs" }
	if r := g.dev.Readings[backend.ECCVolatileUncorrected]; r.OK() && r.Value > 0 {
		return found(Reset, fmt.Sprintf("uncorrected memory errors since the driver was loaded: %.0f", r.Value), advice())
	}
	if r := g.dev.Readings[backend.ECCUncorrected]; r.OK() && r.Value > g.trend.OldECC {
		return found(Reset, fmt.Sprintf("uncorrected memory errors in this boot: %.0f", r.Value-g.trend.OldECC), advice()).fromHistory()
	}
	if g.unfollowed && !g.is(backend.PersistenceMode, 1) {
		return finding{unknown: true}
	}
	if g.is(backend.PersistenceMode, 0) {
		return g.otherwise(backend.ECCVolatileUncorrected, backend.ECCUncorrected)
	}
	return g.otherwise(backend.ECCVolatileUncorrected)
}

func forgetLifetimeECC(_ *judge, g *gpu) {
	g.trend.HasOldECC = false
	g.followECC()
}

func rowRemapFailed(_ *judge, g *gpu) finding {
	if g.is(backend.RemapFailed, 1) {
		return found(Replace, "a bad memory row could not be remapped", "drain the GPU, run `nvidia-bug-report.sh`, and ask the vendor to replace it")
	}
	return g.otherwise(backend.RemapFailed)
}

func rowRemapPending(_ *judge, g *gpu) finding {
	switch {
	case g.is(backend.RemapPending, 1):
		return found(Reset, "a bad memory row waits to be remapped", g.adviseReset())
	case g.is(backend.RetirementPending, 1):
		return found(Reset, "a bad memory page waits to be retired", g.adviseReset())
	default:
		return g.otherwise(backend.RemapPending, backend.RetirementPending)
	}
}
