package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

// untilTold is a script that prints its PID, and ends when it reads a line.
const untilTold = `echo $$; read line`

// runCommand returns run with some flags, for a command.
func (h *host) runCommand(flags []string, command ...string) *exec.Cmd {
	cmd := h.Command(append([]string{"run"}, flags...)...)
	cmd.Args = slices.Concat(cmd.Args, []string{"--"}, command)
	return cmd
}

// startedBy puts another program's command line before a command's.
func startedBy(cmd *exec.Cmd, wrapper ...string) *exec.Cmd {
	cmd.Path = rig.Get(exec.LookPath(wrapper[0]))
	cmd.Args = append(wrapper, cmd.Args...)
	return cmd
}

// A script is a shell under run. The test talks to it through its standard streams.
type script struct {
	*background
	h      *host
	input  io.Writer
	output *bufio.Scanner
}

func (h *host) startScript(text string, flags ...string) *script {
	return h.startCommand(h.runCommand(append(flags, "--interval=50ms"), "sh", "-c", text))
}

func (h *host) startCommand(cmd *exec.Cmd) *script {
	// Not StdinPipe, which Wait would close: some scripts outlive run.
	scriptInput, input, err := os.Pipe()
	rig.Must(err)
	defer scriptInput.Close()
	cmd.Stdin = scriptInput
	cmd.Env = append(cmd.Env, "FAKE_GPU_LOG="+h.Dir+"/calls")
	output := bufio.NewScanner(rig.Get(cmd.StdoutPipe()))
	s := &script{background: startProcess(h.t, cmd), h: h, input: input, output: output}
	watchdog := time.AfterFunc(patience, func() {
		_ = cmd.Process.Kill()
		input.Close()
	})
	h.t.Cleanup(func() {
		watchdog.Stop()
		input.Close()
	})
	return s
}

func (s *script) readLine() string {
	s.t.Helper()
	if !s.output.Scan() {
		s.t.Fatalf("the script printed no more:\n%s", rig.ReadFile(s.log))
	}
	return s.output.Text()
}

// readPID takes a PID that the script prints, and shows the real process in the simulated /proc.
func (s *script) readPID() int {
	pid := rig.Get(strconv.Atoi(s.readLine()))
	s.h.Link(fmt.Sprint("proc/", pid), fmt.Sprint("/proc/", pid))
	return pid
}

// show changes the scenario, and returns when a whole reading has seen it.
func (s *script) show(scenario ...string) {
	s.t.Helper()
	s.h.Scenario(scenario...)
	const survey = "nvmlDeviceGetCount_v2"
	before := s.h.countCalls(survey)
	eventually(s.t, "a reading", func() bool { return s.h.countCalls(survey) >= before+3 })
}

// end tells the script to end, and returns run's standard error with single spaces.
func (s *script) end(status int) string {
	s.t.Helper()
	_, _ = fmt.Fprintln(s.input) // it may have ended already
	same(s.t, status, exitCode(s.wait()))
	return strings.Join(strings.Fields(rig.ReadFile(s.log)), " ")
}

func readRows(path string) (rows []map[string]any) {
	rig.Must(json.Unmarshal([]byte(rig.ReadFile(path)), &rows))
	return rows
}

func working(pid, percent int) string {
	return fmt.Sprintf("%ssample %d %d 1", onGPU(pid), pid, percent)
}

func TestRunGivesTheRowsOfUsageForItsOwnProcesses(t *testing.T) {
	t.Parallel()
	const stranger = 1
	h := newHost(t, rig.H100s(3))
	h.startIn(stranger, "/system.slice/llm.service")
	file := h.Dir + "/report.json"
	s := h.startScript(`echo $$; sh -c '`+untilTold+`'; true`, "--format=json", "--report-file="+file, "--price.kwh=3600")
	parent := s.readPID()
	child := s.readPID()
	for _, counter := range []int{0, 100} {
		s.show(rig.H100s(3),
			gpu(0, joules(counter), working(parent, 30), working(child, 30)),
			gpu(1, joules(counter), working(child, 20), working(stranger, 60)),
			gpu(2, joules(counter), working(stranger, 90)))
	}
	same(t, []string{"GPU 1 (00000000:3C:00.0)"}, matches(`: (.*) (?:was|were) shared`, s.end(0)))

	rows := readRows(file)
	var got [][]any
	for _, row := range rows {
		got = append(got, []any{row["workload_kind"], row["workload"], row["gpu"], row["energy_joules"], row["cost"], row["memory_peak_bytes"]})
	}
	same(t, [][]any{
		{"command", "sh", rig.UUID(0), 100.0, 0.1, float64(200 << 20)},
		{"command", "sh", rig.UUID(1), 25.0, 0.025, float64(100 << 20)},
	}, got)

	h.run(0)
	h.run(0)
	rig.WriteFile(file, h.run(0, "usage", "--workload=llm.service", "--format=json", "--price.kwh=1").stdout)
	same(t, slices.Sorted(maps.Keys(readRows(file)[0])), slices.Sorted(maps.Keys(rows[0])))
}

func TestRunExplainsWhatHappened(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	log := "4,0,1000,-;NVRM: Xid (PCI:0000:3b:00): 48, pid=1, name=earlier, DBE\n"
	h.Write("dev/kmsg", log)
	s := h.startScript(untilTold + "; exit 3")
	pid := s.readPID()
	s.show(rig.H100s(1), working(pid, 80), "clock_events 64")
	h.Write("dev/kmsg", log+fmt.Sprintf("4,1,2000,-;NVRM: Xid (PCI:0000:3b:00): 31, pid=%d, name=sh, MMU Fault\n", pid))
	summary := s.end(3)
	contains(t, summary, "GPU usage of command sh", "1 x NVIDIA H100", " 80% ", "had Xid 31", "your program's fault", "was throttled")
	same(t, nil, matches(`(Xid 48|shared)`, summary))
}

func TestRunFollowsAChildThatOutlivesItsParent(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	file := h.Dir + "/report.json"
	s := h.startScript(`echo $$; exec 3<&0; setsid sh -c '`+untilTold+`' <&3 & exit 7`, "--format=json", "--report-file="+file)
	parent := s.readPID()
	orphan := s.readPID()
	eventually(t, "the parent's end", func() bool { return rig.State(parent) == "" })
	s.show(rig.H100s(1), joules(0), working(orphan, 50))
	s.show(rig.H100s(1), joules(100), working(orphan, 50))
	s.end(7)
	same[any](t, 100.0, readRows(file)[0]["energy_joules"])
}

func TestRunWaitsForAnOrphanOnlyWhileItHasAGPU(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	// The parent ends at the first line. The orphan holds on until the test ends.
	s := h.startScript(`exec 3<&0; sh -c 'echo $$; while kill -0 $PPID 2>/dev/null; do sleep 0.05; done; read line' <&3 & read line`, "--linger=0")
	orphan := s.readPID()
	s.show(rig.H100s(1), working(orphan, 50))
	rig.Get(fmt.Fprintln(s.input))
	eventually(t, "the notice", func() bool { return strings.Contains(rig.ReadFile(s.log), "the command has ended; waiting for sh") })

	h.Scenario(rig.H100s(1))
	same(t, 0, exitCode(s.wait()))
	contains(t, rig.ReadFile(s.log), fmt.Sprintf("not waiting any longer for sh (PID %d)", orphan), "GPU usage of command sh")
	same(t, "S", rig.State(orphan))
}

func TestRunDoesNotWaitForAChildThatItHadFromTheShell(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	cmd := h.runCommand([]string{"--linger=1h"}, "echo", "hello")
	o := h.finish(startedBy(cmd, "bash", "-c", `exec "$@" > >(cat)`, "bash"))
	same[any](t, []any{0, "hello\n"}, []any{o.code, o.stdout})
}

func TestRunPassesOnArgumentsAndStreams(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	script := `printf '[%s]' "$@" "$NAME"; cat; cat <&3; echo oops >&2; exit 42`
	cmd := h.runCommand(nil, "sh", "-c", script, "sh", "--help", "", "-", "--", "-5", "@file", "--defaults-file=absent", "a b")
	cmd.Env = append(cmd.Env, "NAME=value")
	cmd.Stdin = strings.NewReader("input ")
	rig.WriteFile(h.Dir+"/extra", "third")
	cmd.ExtraFiles = []*os.File{rig.Get(os.Open(h.Dir + "/extra"))}
	o := h.finish(cmd)
	same(t, 42, o.code)
	same(t, "[--help][][-][--][-5][@file][--defaults-file=absent][a b][value]input third", o.stdout)
	contains(t, o.stderr, "oops\nNo process of the command was seen on a GPU.")
}

func TestRunPassesOnSignals(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	signals := []syscall.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGQUIT, syscall.SIGTERM}
	script := ""
	for _, signal := range signals {
		script += fmt.Sprintf("trap 'echo %d' %[1]d; ", signal)
	}
	cmd := h.runCommand(nil, "sh", "-c", script+"echo ready; for i in $(seq 1200); do sleep 0.05; done")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s := h.startCommand(cmd)
	t.Cleanup(func() { _ = syscall.Kill(-s.Process.Pid, syscall.SIGKILL) })
	s.readLine()
	for _, signal := range signals {
		rig.Must(s.Process.Signal(signal))
		same(t, fmt.Sprint(int(signal)), s.readLine())
	}
}

func TestRunEndsAsItsCommandDid(t *testing.T) {
	t.Parallel()
	for signal, want := range map[string]string{"TERM": "signal: terminated", "KILL": "signal: killed", "USR1": "exit status 138"} {
		h := newHost(t, rig.H100s(1))
		cmd := h.runCommand(nil, "sh", "-c", "kill -"+signal+" $$")
		contains(t, h.finish(cmd).stderr, "No process of the command")
		same(t, want, cmd.ProcessState.String())
	}
}

func TestRunUnderNohup(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	cmd := h.runCommand(nil, "sh", "-c", "kill -HUP $PPID $$; echo alive")
	o := h.finish(startedBy(cmd, "nohup"))
	same[any](t, []any{0, "alive\n"}, []any{o.code, o.stdout})
}

func TestCtrlCReachesTheCommandOnce(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	user, terminal := openTerminal(t, unix.Winsize{Row: 24, Col: 80})
	defer terminal.Close()
	// seq runs before "ready": Ctrl-C would kill it too, and the loop would then be empty.
	script := `trap 'echo interrupted' INT; trap 'echo last; exit' TERM; rounds=$(seq 1200); echo ready; for i in $rounds; do sleep 0.05; done`
	cmd := startedBy(h.runCommand(nil, "sh", "-c", script), "env", "--default-signal=INT") // a test in the background ignores it
	cmd.ExtraFiles = []*os.File{terminal}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 3}
	s := h.startCommand(cmd)
	s.readLine()

	// While run is stopped, it cannot send a second signal so soon that the shell takes both for one.
	rig.Must(s.Process.Signal(syscall.SIGSTOP))
	eventually(t, "the stop", func() bool { return rig.State(s.Process.Pid) == "T" })
	rig.Get(user.WriteString("\x03"))
	same(t, "interrupted", s.readLine())
	rig.Must(s.Process.Signal(syscall.SIGCONT))
	rig.Must(s.Process.Signal(syscall.SIGTERM))
	same(t, "last", s.readLine())
}

func TestTheCommandOutlivesARunThatIsKilled(t *testing.T) {
	t.Parallel()
	s := newHost(t, rig.H100s(1)).startScript(untilTold + "; echo finished")
	s.readLine()
	rig.Must(s.Process.Kill())
	eventually(t, "the end of run", func() bool { return rig.State(s.Process.Pid) == "Z" })
	rig.Get(fmt.Fprintln(s.input))
	same(t, "finished", s.readLine())
}

func TestTheCommandRunsWhateverTheDriverDoes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ libraries, fault, note string }{
		"absent":          {rig.NoDriver, "", "Nothing was measured, because the driver is down"},
		"not loaded":      {rig.Current, "[driver]\nfault nvmlInit_v2 9", "Nothing was measured, because the driver is down"},
		"crashes":         {rig.Current, "fault nvmlDeviceGetPowerUsage crash", "Nothing was measured, because the driver is down"},
		"hangs":           {rig.Current, "[driver]\nfault nvmlInit_v2 hang", "Nothing was measured, because the driver did not answer"},
		"has lost a card": {rig.Current, "fault * 15", "readings, so the figures may be incomplete"},
		"is outside":      {rig.Current, onGPU(4_000_000), "--pid=host"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1), c.fault)
			h.Set = c.libraries
			file := h.Dir + "/report.json"
			o := h.finish(h.runCommand([]string{"--format=json", "--report-file=" + file, "--backend.timeout=1h"}, "sh", "-c", "echo ran; exit 4"))
			same[any](t, []any{4, "ran\n", "[]\n"}, []any{o.code, o.stdout, rig.ReadFile(file)})
			contains(t, o.stderr, c.note)
		})
	}
}

func TestJSONOnStandardErrorFollowsTheNotes(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Set = rig.NoDriver
	stderr := h.finish(h.runCommand([]string{"--format=json"}, "true")).stderr
	same(t, 1, len(matches(`(Nothing was measured).*\n\[\]\n$`, stderr)))
}

func TestRunNeedsNoRootAndLeavesTheServiceAlone(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.underSystemd()
	h.run(0)
	h.run(0)
	rig.Must(os.Chmod(h.Root+"/dev/kmsg", 0))
	cmd := h.runCommand([]string{"--interval=50ms"}, "sh", "-c", untilTold)
	cmd.SysProcAttr = h.unprivileged().SysProcAttr
	files := func() string { return rig.Output(h.Dir, "find", h.State, h.Out, "-printf", `%p %s %C@\n`) }
	before := files()

	s := h.startCommand(cmd)
	s.show(rig.H100s(1), working(s.readPID(), 80))
	summary := s.end(0)
	contains(t, summary, "GPU usage of command sh", "Xids are unknown")
	same(t, nil, matches(`(no Xid)`, summary))
	same(t, before, files())
}

func TestRunIsLightOnTheDriver(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	s := h.startScript(untilTold)
	s.show(rig.H100s(1), working(s.readPID(), 80))
	s.end(0)
	same(t, 1, h.countCalls("nvmlInit_v2"))
	same(t, 1, h.countCalls("nvmlShutdown"))
	same(t, 0, h.countCalls("nvmlDeviceGetPcieThroughput"))
}

func TestRunRefusesBeforeItStartsTheCommand(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	earlier := h.Dir + "/earlier.json"
	rig.WriteFile(earlier, "kept")
	for _, c := range []struct {
		status  int
		message string
		cmd     *exec.Cmd
	}{
		{125, "run needs --", h.Command("run")},
		{125, "run needs --", h.Command("run", "echo", "ran", "--interval=1s")},
		{125, "run needs --", h.Command("run", "echo", "-n", "ran")},
		{125, "run needs --", h.runCommand([]string{"echo"}, "ran")},
		{125, "csv", h.runCommand([]string{"--format=csv"}, "echo", "ran")},
		{125, "--price.kwh", h.runCommand([]string{"--price.kwh=dear"}, "echo", "ran")},
		{125, "--linger", h.runCommand([]string{"--linger=-1s"}, "echo", "ran")},
		{125, "--report-file is empty", h.runCommand([]string{"--report-file="}, "echo", "ran")},
		{125, "absent/report: no such file", h.runCommand([]string{"--report-file=" + h.Dir + "/absent/report"}, "echo", "ran")},
		{126, "permission denied", h.runCommand(nil, earlier)},
		{127, `"no-such-program"`, h.runCommand([]string{"--report-file=" + earlier}, "no-such-program")},
	} {
		o := h.finish(c.cmd).says(c.message)
		same[any](t, []any{c.status, ""}, []any{o.code, o.stdout})
	}
	same(t, "kept", rig.ReadFile(earlier))
}

func TestAReportThatCannotBeWrittenHidesNoFailure(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	for status, want := range map[int]int{0: 125, 3: 3} {
		o := h.finish(h.runCommand([]string{"--report-file=/dev/full"}, "sh", "-c", fmt.Sprint("exit ", status)))
		same(t, want, o.says("cannot write the report", "no space left").code)
	}
}
