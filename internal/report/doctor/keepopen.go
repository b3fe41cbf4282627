package doctor

import (
	"context"
	"time"
)

// slowStart is the time above which starting the driver costs more than all the readings of a cycle.
const slowStart = 200 * time.Millisecond

// checkStartTime recommends keeping the driver open where starting it is slow.
func (c *checkup) checkStartTime(ctx context.Context) {
	s := &c.view.Snapshot
	if s.Fault != nil {
		return
	}
	took := s.Startup.Round(time.Millisecond)
	hasFlag := c.KeepOpen || c.KeepOpenWhileBusy
	onTimer := c.hasSystemd() && unitIs(ctx, "active", timerUnit)
	switchToDaemon := func() {
		c.line("", "  systemctl disable --now %s", timerUnit)
		c.line("", "  systemctl enable --now %s", daemonUnit)
	}
	switch {
	case hasFlag && onTimer:
		c.note("the driver starts in %v, and the timer cannot keep it open. Switch to the daemon:", took)
		switchToDaemon()
	case c.KeepOpenWhileBusy:
		c.ok("the driver starts in %v, and the daemon keeps it open while the host is busy", took)
	case hasFlag || c.LetSleep || s.Startup < slowStart:
		c.ok("the driver starts in %v", took)
	default:
		c.note("the driver takes %v to start, and each cycle starts it. To keep it open while jobs run,", took)
		c.line("", "add --backend.keep-open-while-busy to ARGS in /etc/default/gpu-textfile-collector")
		c.line("", "(in the chart: keepOpenWhileBusy=true), and run:")
		if onTimer || !c.hasSystemd() {
			switchToDaemon()
		} else {
			c.line("", "  systemctl restart %s", daemonUnit)
		}
	}
}
