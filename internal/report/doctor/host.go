package doctor

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"time"

	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
)

const (
	timerUnit    = "gpu-textfile-collector.timer"
	timerService = "gpu-textfile-collector.service"
	daemonUnit   = "gpu-textfile-collector-daemon.service"
	// hostPIDNamespace has a number that the kernel fixes.
	hostPIDNamespace = "pid:[4026531836]"
)

func (c *checkup) checkHost(ctx context.Context) {
	c.section("\nHost")
	c.checkUnits(ctx)
	for _, f := range c.view.Failures {
		if f.Source == observed.FromSavedState {
			c.problem("the state cannot be used: "+f.Cause, "run as root; the next cycle sets a damaged file aside")
		}
	}
	if c.uses(observed.FromKernelLog) && !c.reportNotices(observed.FromKernelLog) {
		c.ok("the kernel log is readable")
	}
	c.reportNotices(observed.FromOwners)

	switch namespace, err := os.Readlink(c.Root.Path("proc/self/ns/pid")); {
	case err != nil:
		c.note("cannot tell the PID namespace: %v", host.Cause(err))
	case namespace == hostPIDNamespace:
		c.ok("this is the host's PID namespace")
	default:
		c.problem("this is not the host's PID namespace, so the driver's PIDs may name other processes",
			"run on the host, or in a container with --pid=host (hostPID: true)")
	}
}

func (c *checkup) hasSystemd() bool {
	_, err := os.Stat(c.Root.Path("run/systemd/system"))
	return err == nil
}

// unitIs asks systemd whether a unit is active, enabled or failed.
func unitIs(ctx context.Context, state, unit string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	answer, _ := exec.CommandContext(ctx, "systemctl", "is-"+state, unit).Output() // a no is an exit status too
	return strings.HasPrefix(string(answer), state)
}

func (c *checkup) checkUnits(ctx context.Context) {
	if !c.hasSystemd() {
		c.note("systemd is not running, so something else must start the cycles")
		return
	}
	if _, err := exec.LookPath("systemctl"); err != nil {
		c.note("there is no systemctl here, as in a container, so the units were not checked")
		return
	}
	for _, unit := range []string{timerUnit, daemonUnit} {
		if !unitIs(ctx, "active", unit) {
			continue
		}
		if unit == timerUnit && c.timerErr != nil {
			c.problem("each run of the timer refuses its flags: "+c.timerErr.Error(), "correct the file, or use "+daemonUnit)
		} else if unit == timerUnit && unitIs(ctx, "failed", timerService) {
			c.problem("the timer's last run failed", "journalctl -u "+timerService+" -n 20")
		}
		if unitIs(ctx, "enabled", unit) {
			c.ok("%s is active", unit)
		} else {
			c.problem(unit+" is active, but will not start at boot", "systemctl enable "+unit)
		}
		return
	}
	c.problem("neither the timer nor the daemon is active", "systemctl enable --now "+timerUnit)
}
