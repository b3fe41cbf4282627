package doctor

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

const (
	timerUnit  = "gpu-textfile-collector.timer"
	daemonUnit = "gpu-textfile-collector-daemon.service"
	// hostPIDNamespace has a number that the kernel fixes.
	hostPIDNamespace = "pid:[4026531836]"
)

func (e *exam) checkHost(ctx context.Context, in *collector.Input, faults []cycle.Fault, stateErr error) {
	e.section("\nHost")
	e.checkUnits(ctx)
	if stateErr != nil {
		e.problem("the state cannot be used: "+stateErr.Error(), "run as root; the next cycle sets a damaged file aside")
	}
	if e.uses(collector.KernelLog) && !e.reportFaults(faults, collector.KernelLog) {
		e.ok("the kernel log is readable")
	}
	if e.uses(collector.Checkpoint) && !e.reportFaults(faults, collector.Checkpoint) && in.Shares.Stamp != "" {
		e.ok("kubelet's device checkpoint is readable; shared GPUs: %d", len(in.Shares.PerGPU))
	}
	e.reportFaults(faults, collector.Owners)
	for _, dir := range workload.KubeletFolders() {
		if _, err := host.Names(e.Root.Path(dir)); err == nil {
			e.ok("%s is readable", dir)
		} else if !host.Absent(err) {
			e.problem("pods may go unnamed: "+err.Error(), "run as root")
		}
	}

	switch namespace, err := os.Readlink(e.Root.Path("proc/self/ns/pid")); {
	case err != nil:
		e.note("cannot tell the PID namespace: %v", host.Cause(err))
	case namespace == hostPIDNamespace:
		e.ok("this is the host's PID namespace")
	default:
		e.problem("this is not the host's PID namespace, so the driver's PIDs may name other processes",
			"run on the host, or in a container with --pid=host (hostPID: true)")
	}
}

func (e *exam) uses(source collector.Source) bool {
	return slices.ContainsFunc(e.Collectors, func(c collector.Collector) bool { return c.Uses.Any(source) })
}

func (e *exam) checkUnits(ctx context.Context) {
	if _, err := os.Stat(e.Root.Path("run/systemd/system")); err != nil {
		e.note("systemd is not running, so something else must start the cycles")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	is := func(question, unit string) bool {
		answer, _ := exec.CommandContext(ctx, "systemctl", "is-"+question, unit).Output() // a no is an exit status too
		return strings.HasPrefix(string(answer), question)
	}
	for _, unit := range []string{timerUnit, daemonUnit} {
		if !is("active", unit) {
			continue
		}
		if is("enabled", unit) {
			e.ok("%s is active", unit)
		} else {
			e.problem(unit+" is active, but will not start at boot", "systemctl enable "+unit)
		}
		return
	}
	e.problem("neither the timer nor the daemon is active", "systemctl enable --now "+timerUnit)
}
