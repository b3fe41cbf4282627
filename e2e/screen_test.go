package e2e

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

const screenRows, screenColumns = 24, 80

var escapeSequence = regexp.MustCompile("\x1b\\[[0-9;]*[A-Za-z]|\r")

// onScreen returns what a command shows in a terminal of 80 by 24, or the first frame of --watch.
// It checks that the terminal neither breaks a line nor scrolls.
func (h *host) onScreen(args ...string) string {
	h.t.Helper()
	user, program := openTerminal(h.t, unix.Winsize{Row: screenRows, Col: screenColumns})
	cmd := h.Command(args...)
	cmd.Stdout = program
	cmd.Env = append(cmd.Env, "TERM=xterm")
	startProcess(h.t, cmd)
	program.Close()
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()

	const endOfFrame = "\x1b[J"
	var shown string
	for reader := bufio.NewReader(user); !strings.HasSuffix(shown, endOfFrame); {
		r, _, err := reader.ReadRune()
		if err != nil {
			break // the command has ended
		}
		shown += string(r)
	}
	shown = escapeSequence.ReplaceAllString(shown, "")
	tooWide := matches(fmt.Sprintf(`(.{%d,})`, screenColumns+1), shown)
	if strings.Count(shown, "\n") >= screenRows || tooWide != nil {
		h.t.Errorf("%v does not fit the screen:\n%s", args, shown)
	}
	return shown
}

// hostWithEightJobs has one job on each GPU. The lines of the scenario that it returns keep them there.
func hostWithEightJobs(t *testing.T) (*host, string) {
	h := newHost(t)
	scenario := rig.H100s(8)
	for n := range 8 {
		h.plugGPU(n, "nvidia")
		h.startIn(100+n, fmt.Sprint("/system.slice/slurmstepd.scope/job_", 4710+n, "/step_0"))
		scenario += gpu(n, onGPU(100+n))
	}
	h.Scenario(scenario)
	h.run(0)
	return h, scenario
}

func TestEightGPUsWithOneFaultFitTheScreen(t *testing.T) {
	t.Parallel()
	h, scenario := hostWithEightJobs(t)
	log := &kernelLog{h: h}
	for n := range 8 {
		scenario += gpu(n, "ecc_uncorrected_volatile 2", "remap_pending 1", "recovery 1") + "\n"
		log.add(4, fmt.Sprintf("NVRM: Xid (PCI:0000:%02x:00): 48, pid=%d, name=python3, DBE", 0x3b+n, 100+n))
	}
	h.Scenario(scenario)
	h.run(0)

	check := h.onScreen("check")
	contains(t, check, "CRITICAL: GPUs 0-7 xid (reset)\n", "Xid 48", "uncorrected_ecc", "`nvidia-smi --gpu-reset -i ADDRESS`", "00000000:3B:00.0", "00000000:42:00.0")
	same(t, 1, strings.Count(check, "To do:"))
	same(t, 2, strings.Count(h.run(2, "check").stdout, "\n"))
	same(t, 1, strings.Count(h.run(0, "status").stdout, "To do:"))

	watch := h.onScreen("status", "--watch")
	contains(t, watch, "critical GPUs 0-7, xid: the kernel log has Xid 48")
	same(t, 8, len(matches(`(?m)^\d +(job 471\d) `, watch)))

	same(t, 1, len(matches(`(?m)^(\d{4})-`, h.onScreen("events"))))
	same(t, 1, strings.Count(h.run(1, "doctor").stdout, "--gpu-reset"))
	same(t, []string{"Acknowledged xid", "Still there: uncorrected_ecc"}, matches(`(?m)^(.+) on GPU`, h.run(0, "acknowledge").stdout))
}

func TestOneMemoryFaultLeavesRoomForTheWorkloads(t *testing.T) {
	t.Parallel()
	h, scenario := hostWithEightJobs(t)
	(&kernelLog{h: h}).add(4, xidLine(48))
	h.Scenario(scenario, gpu(0, "ecc_uncorrected_volatile 2", "remap_pending 1", "recovery 1"))
	h.run(0)

	check := h.onScreen("check")
	contains(t, check, "CRITICAL: GPU 0 (00000000:3B:00.0) xid (reset)\n", "`nvidia-smi --gpu-reset -i 00000000:3B:00.0`")
	same(t, 1, strings.Count(check, "--gpu-reset"))
	watch := h.onScreen("status", "--watch")
	contains(t, watch, "critical GPU 0 (00000000:3B:00.0)")
	same(t, 8, len(matches(`(?m)^\d +(job 471\d) `, watch)))
}

func TestAGPUThatLeavesTheCountLosesItsNumber(t *testing.T) {
	t.Parallel()
	h, scenario := hostWithEightJobs(t)
	(&kernelLog{h: h}).add(4, "NVRM: Xid (PCI:0000:3c:00): 119, pid=101, name=python3, Timeout waiting for RPC from GSP")
	h.Scenario(scenario, gpu(1, "absent 1"))
	h.run(3)

	watch := h.onScreen("status", "--watch")
	same(t, []string{"0", "1", "2", "3", "4", "5", "6"}, matches(`(?m)^(\d) +H100`, watch))
	same(t, []string{"00000000:3C:00.0"}, matches(`(?m)^- +(\S+) +critical .* down$`, watch))
	same(t, []string{"4712"}, matches(`(?m)^1 +job (\d+)`, watch))
	same(t, []string{"4711"}, matches(`(?m)^00000000:3C:00.0 +job (\d+)`, watch))
	same(t, nil, matches(`(-i 1\b|GPU 1\b)`, watch+h.onScreen("check")))

	contains(t, strings.Join(strings.Fields(watch), " "), "with xid 119")

	last := h.statusJSON().Workloads[7]
	same(t, []any{nil, "00000000:3C:00.0", "4711"}, []any{last["index"], last["pci_bus_id"], last["workload"]})
}

func TestStatusEscapesNamesInItsJSON(t *testing.T) {
	t.Parallel()
	const name = "a\u009b2J\u202e"
	h := newHost(t, rig.H100s(1), onGPU(1))
	h.Start(rig.Process{PID: 1, Name: name, Cmdline: name, Cgroup: "/system.slice/llm.service"})
	h.run(0)
	contains(t, h.run(0, "status", "--format=json").stdout, `"name":"a\u009b2J\u202e"`)
}
