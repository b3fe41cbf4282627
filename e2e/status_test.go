package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

// statusScreen returns the screen with single spaces between its cells.
func (h *host) statusScreen() (screen string) {
	h.t.Helper()
	for line := range strings.Lines(h.run(0, "status").stdout) {
		screen += strings.Join(strings.Fields(line), " ") + "\n"
	}
	return screen
}

type statusJSON struct {
	Status                    string
	GPUs, Problems, Workloads []map[string]any
}

func (h *host) statusJSON() (s statusJSON) {
	h.t.Helper()
	rig.Must(json.Unmarshal([]byte(h.run(0, "status", "--format=json").stdout), &s))
	return s
}

func TestStatusJoinsHoldersAndProcesses(t *testing.T) {
	t.Parallel()
	busy := rig.NewPod(1, "ml", "train-0", "main")
	idle := rig.NewPod(2, "ml", "notebook-0", "main")
	scenario := func(counter int) []string {
		return []string{rig.H100s(4), gpu(2, "utilization 0", "memory_used 4"), gpu(0, joules(counter), "process compute 1 2048", "sample 1 80 1")}
	}
	h := newHost(t, scenario(0)...)
	h.Start(rig.Process{PID: 1, UID: 1001, Name: "python3", Cmdline: "python3", Cgroup: h.Add(busy)})
	h.Checkpoint([]string{rig.UUID(0), rig.UUID(1), rig.UUID(2)}, rig.Grant{Pod: busy, IDs: []string{rig.UUID(0)}}, rig.Grant{Pod: idle, IDs: []string{rig.UUID(1)}})

	contains(t, h.statusScreen(), "0 pod ml/train-0 user1 1 python3 80% 2.0 GiB 0 W -\n", " 0.0/79.6 GiB -\n", "Not seen: energy and idle time")

	h.run(0)
	h.Scenario(scenario(720)...)
	saved := rig.ReadFile(h.State + "/state.json")
	screen := h.statusScreen()
	contains(t, screen, "Health ok on", "GiB ml/train-0\n", "GiB ml/notebook-0\n", " W 0.2 Wh\n")
	contains(t, screen, " 0% 0.0/79.6 GiB free\n", " 100% 19.4/79.6 GiB -\n") // the last is busy with a process that is not listed
	same(t, 1, len(matches(`(?m)^(1 pod ml/notebook-0 - - - - - \w+)$`, screen)))
	same(t, nil, matches(`(Not seen.*)`, screen))

	s := h.statusJSON()
	same[any](t, []any{720.0, 1.0, 0.0, nil, 59.0},
		[]any{s.Workloads[0]["energy_joules"], s.Workloads[0]["allocation_ratio"], s.Workloads[0]["idle_seconds"], s.Workloads[1]["power_watts"], s.GPUs[2]["temperature_celsius"]})
	if watts := s.Workloads[0]["power_watts"].(float64); watts <= 0 || watts > 800 {
		t.Errorf("720 J in a second or more gave %v W", watts)
	}
	same(t, saved, rig.ReadFile(h.State+"/state.json"))
}

func TestStatusWattsBesideAQuickDaemon(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), gpu(0, "energy_watts 600", "energy_step_ms 400", onGPU(1)))
	h.Start(rig.Process{PID: 1, UID: 1001, Name: "python3", Cmdline: "python3", Cgroup: "/system.slice/llm.service"})
	daemon := h.daemon()
	h.await("nvidia_up 1")
	// Over a second or more the steps move the mean by 40 % at most. Since the daemon's last cycle it is 0, or thousands.
	if watts := h.statusJSON().Workloads[0]["power_watts"].(float64); watts < 200 || watts > 1200 {
		t.Errorf("a card that draws 600 W gave %v W", watts)
	}
	daemon.stop()
}

func TestStatusAgreesWithCheck(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	h.run(0)
	h.Scenario(rig.H100s(2), gpu(1, "fault * 15"))
	contains(t, h.statusScreen(), "Health critical on", "\n0 H100 80GB HBM3 ok 59 C", "\n1 H100 80GB HBM3 critical - - - - down\n", "\ncritical GPU 1 (00000000:3C:00.0), gpu_down: ", "\nTo do: ")
	s := h.statusJSON()
	same[any](t, []any{"critical", "gpu_down", rig.UUID(1), nil}, []any{s.Status, s.Problems[0]["problem"], s.Problems[0]["uuid"], s.GPUs[1]["power_watts"]})
	h.run(2, "check")

	h.Scenario(rig.H100s(2), "[driver]", "fault * 4") // this user may not ask
	contains(t, h.statusScreen(), "Health unknown on", "\n- 00000000:3B:00.0 unknown - - - - no permission\n", "run as root")
	h.run(3, "check")
}

func TestStatusOfMIG(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.Card("h200-mig", 0), "process compute 1 512 9 0")
	h.Start(rig.Process{PID: 1, UID: 1001, Name: "\x1b[2Jx", Cmdline: "\x1b[2Jx", Cgroup: "/system.slice/llm.service"})
	h.run(0)
	screen := h.statusScreen()
	contains(t, screen, "\n0/3 MIG 2g.35gb - 0.0/32.5 GiB free\n", "\n0/9 MIG 1g.18gb - 0.0/16.0 GiB llm.service\n", "\n0/9 unit llm.service user1 1 ")
	same(t, false, strings.Contains(screen, "\x1b"))
}

// openTerminal returns both ends of a new pseudo-terminal.
func openTerminal(t *testing.T, size unix.Winsize) (user, program *os.File) {
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	needs(t, "a pseudo-terminal", err)
	t.Cleanup(func() { user.Close() })
	fd := int(user.Fd())
	rig.Must(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	rig.Must(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &size))
	return user, rig.Get(os.OpenFile(fmt.Sprint("/dev/pts/", rig.Get(unix.IoctlGetInt(fd, unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))
}

func TestStatusWatchesInATerminal(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(8))
	user, program := openTerminal(t, unix.Winsize{Row: 8, Col: 80})
	cmd := h.Command("status", "--watch")
	cmd.Stdout = program
	cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR=")
	rig.Must(cmd.Start())
	program.Close()
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()

	lines := bufio.NewScanner(user)
	await := func(part string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), part) {
				return
			}
		}
		t.Errorf("the screen never showed %q", part)
	}
	await("\x1b[H\x1b[2K\x1b[32mHealth ok")
	await("more lines)")
	h.Scenario(rig.H100s(8), gpu(0, "fault * 15"))
	await("\x1b[H\x1b[2K\x1b[1;31mHealth critical")
	rig.Must(cmd.Process.Signal(syscall.SIGINT))
	same(t, 0, exitCode(cmd.Wait()))
}
