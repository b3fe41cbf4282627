package doctor

import (
	"fmt"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/report/check"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

func (c *checkup) checkHealth() {
	c.section("\nHealth")
	if !c.uses(observed.FromBus) {
		c.note("not judged, because the health collector is off")
		return
	}
	verdict := &c.view.Health
	for _, f := range check.GroupFaults(verdict.Problems) {
		what := text.Safe(fmt.Sprintf("%s, %s %s: %s", f.Subject(), f.Severity, f.Name, f.Description()))
		if f.Name == health.DriverDown || f.Name == health.GPUDown {
			c.note("%s; see Driver above", what)
		} else {
			c.problem(what, fmt.Sprintf("%s: %s", f.Action, text.Safe(f.Advice())))
		}
	}
	fit := 0
	for _, g := range verdict.GPUs {
		if g.Status == health.OK && !g.Unknown {
			fit++
		}
	}
	if fit > 0 {
		c.ok("GPUs with no problem: %d of %d", fit, len(verdict.GPUs))
	} else if len(verdict.GPUs)+len(verdict.Problems) == 0 {
		c.note("there is no GPU to judge")
	}
	if verdict.GivenAway > 0 {
		c.note("GPUs that another driver has, and that are not judged: %d", verdict.GivenAway)
	}
	for _, unseen := range verdict.Unseen {
		c.note("not seen: %s", text.Safe(unseen))
	}
	if len(verdict.Ignored) > 0 {
		c.note("problems that --health.ignore leaves out: %d", len(verdict.Ignored))
	}
	for _, source := range health.Sources() {
		if source != observed.FromKernelLog && source != observed.FromSavedState { // the section Host has these
			c.reportNotices(source)
		}
	}
	if !c.view.Failed(observed.FromHistory) {
		c.checkHistory()
	}
	c.checkFabric()
	c.suggestSleep()
}

func (c *checkup) checkHistory() {
	if err := history.Writable(c.DataDir); err != nil {
		c.problem(fmt.Sprintf("the fault history cannot be kept in %s: %v", c.DataDir, err), "run as root, or pass another --data.directory")
	}
}

// suggestSleep names the GPUs that the kernel would suspend if the cycles did not wake them.
func (c *checkup) suggestSleep() {
	for i := range c.view.Snapshot.Devices {
		dev := &c.view.Snapshot.Devices[i]
		slot, _ := c.view.Observed.Bus.At(dev.PCIBusID)
		persistent := dev.Readings[backend.PersistenceMode] == backend.Value(1)
		wouldSleep := slot.Suspended || (slot.MaySleep && !persistent)
		switch {
		case dev.Asleep:
			c.note("GPU %d is left asleep, and was not read", dev.Index)
		case wouldSleep && !c.LetSleep:
			c.note("GPU %d may sleep when idle, but each cycle wakes it; --backend.let-sleep saves that power", dev.Index)
		}
	}
}
