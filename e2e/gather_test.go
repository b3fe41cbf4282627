package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

// documented returns the first block of a page that contains a text.
func documented(page, text string) string {
	blocks := matches("(?s)```\\w*\n(.*?)```", rig.ReadFile(rig.Repo("docs", page)))
	return blocks[slices.IndexFunc(blocks, func(block string) bool { return strings.Contains(block, text) })]
}

// gather runs the manual's script, with a local command in the place of ssh.
func (h *host) gather(central string, via ...string) *output {
	script := strings.NewReplacer("/srv/gpu-usage", central, "gpu-textfile-collector export", strings.Join(h.Command("export").Args, " ")).
		Replace(documented("gathering.md", "#!/bin/bash"))
	cmd := exec.Command("bash", append([]string{"-c", script, "gpu-gather", "node1"}, via...)...)
	cmd.Env = append(h.Environ(), "PATH="+os.Getenv("PATH"))
	return h.finish(cmd)
}

func TestGatheringOnlyAdds(t *testing.T) {
	h := usageHost(t)
	central := t.TempDir()
	h.Write("dev/kmsg", "")
	h.burn(0)
	h.burn(100)
	same(t, 0, h.gather(central, "env").says().code)
	(&kernelLog{h: h}).add(4, xidLine(48))
	h.burn(300)
	same(t, 0, h.gather(central, "env").says().code)
	h.billed("unit/ollama.service=300", "--strict", central)

	// The host does not answer, and comes back with an empty disk.
	same(t, 1, h.gather(central, "false").code)
	rig.Must(os.RemoveAll(h.State))
	h.rebootAs("reimaged")
	h.burn(0)
	h.burn(40)
	same(t, 0, h.gather(central).code)
	same(t, 3, len(names(central+"/node1")))
	h.billed("unit/ollama.service=340", "--strict", central)
	same(t, 1, strings.Count(h.run(0, "events", central).says().stdout, "Xid 48 (hardware)"))
}

func TestAnExportGivesWhatItsHostGives(t *testing.T) {
	h := usageHost(t)
	h.Write("dev/kmsg", "")
	h.burn(0)
	(&kernelLog{h: h}).add(4, xidLine(48))
	h.burn(100)
	h.burn(200)
	export := h.run(0, "export").says().stdout
	for _, command := range []string{"usage --format=json --by=workload,gpu", "usage --workload=ollama.service", "events", "events --format=json"} {
		cmd := h.Command(append(strings.Fields(command), "-")...)
		cmd.Stdin = strings.NewReader(export + export)
		same(t, h.run(0, strings.Fields(command)...).stdout, h.finish(cmd).says().stdout)
	}
	same(t, "", h.run(0, "export", "--since=2100-01-01").stdout)
}

func TestStrictFailsOnWhatWasNotGathered(t *testing.T) {
	h := usageHost(t)
	h.burn(0)
	h.burn(100)
	export := h.run(0, "export").stdout
	for path, want := range map[string]string{"node2/.keep": "node2 has no records", "node2.jsonl": "node2.jsonl has no records", "node2.jsonl.xz": "did not read"} {
		central := t.TempDir()
		rig.WriteFile(central+"/node1.jsonl", export)
		h.run(0, "usage", "--strict", central).says()
		rig.WriteFile(filepath.Join(central, path), "")
		contains(t, h.run(0, "usage", central).stderr, "incomplete: ", want)
		o := h.run(1, "usage", "--strict", central)
		contains(t, o.stderr, want, "--strict")
		contains(t, o.stdout, "ollama.service")
	}
	contains(t, h.run(1, "usage", "--strict", "--since=2d").stderr, "has no records for 48.0 of 48.0 hours")
}

func TestASlowReadShowsProgressAndStopsOnSIGTERM(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	user, program := openTerminal(t, unix.Winsize{Row: 24, Col: 80})
	cmd := h.Command("usage", "-")
	cmd.Stderr = program
	cmd.Env = append(cmd.Env, "TERM=xterm")
	pipe := rig.Get(cmd.StdinPipe())
	rig.Must(cmd.Start())
	program.Close()
	defer pipe.Close()
	fmt.Fprint(pipe, "\n\n\n")

	screen := bufio.NewReader(user)
	same(t, "Read 3 lines\r", rig.Get(screen.ReadString('\r')))
	rig.Must(cmd.Process.Signal(syscall.SIGTERM))
	contains(t, rig.Get(screen.ReadString('\n')), "interrupted")
	same(t, 1, exitCode(cmd.Wait()))
}

func TestEveryCommandInTheManualOfUsageRuns(t *testing.T) {
	h := usageHost(t)
	h.Binary = plain
	h.burn(0)
	h.burn(100)
	central := t.TempDir()
	rig.WriteFile(central+"/node1.jsonl", h.run(0, "export").stdout)
	standIns := strings.NewReplacer("/srv/gpu-usage", central, "4711", "ollama.service", "--month=last", "--since=1h", " --strict", "")
	for _, page := range []string{"usage.md", "events.md"} {
		commands := matches("(?m)\\| `((?:usage|events) .*)` \\|$", rig.ReadFile(rig.Repo("docs", page)))
		same(t, true, len(commands) >= 4)
		for _, command := range commands {
			h.run(0, strings.Fields(standIns.Replace(command))...)
		}
	}
}

func TestAHomeServerWithoutNodeExporter(t *testing.T) {
	h := usageHost(t)
	h.Out = ""
	h.Env = append(h.Env, "TZ=UTC")
	h.plugGPU(0, "nvidia")
	h.Write("dev/kmsg", "")
	h.Scenario(rig.H100s(1))
	contains(t, h.run(1, "doctor").stdout, "--output.none")

	line := documented("home-server.md", "ARGS=")
	h.Write("etc/default/gpu-textfile-collector", line)
	args := strings.Fields(matches(`ARGS="(.*)"`, line)[0])
	h.burn(0, args...).says()
	h.burn(100, args...).says()
	h.run(0, "doctor")
	lastNight := h.run(0, "usage", "--since=yesterday 22:00", "--by=hour,workload").stdout
	contains(t, lastNight, "HOUR ", "ollama.service", "<0.001", "COST")
}

func TestDoctorSuggestsProfilingUnderMIG(t *testing.T) {
	t.Parallel()
	const hint = "their energy is a guess by slices"
	h := newHost(t, rig.Card("h200-mig", 0))
	suggests := func(args ...string) bool {
		return strings.Contains(h.finish(h.Command(append([]string{"doctor"}, args...)...)).stdout, hint)
	}
	same(t, true, suggests())
	same(t, false, suggests("--collector.profiling"))
	h.Scenario(rig.H100s(1))
	same(t, false, suggests())
}

func TestTooManyRowsUnderAMemoryCapAreRefused(t *testing.T) {
	t.Parallel()
	h := newHost(t)
	h.Binary = plain // the race detector needs terabytes of address space
	var lines strings.Builder
	for n := range 700_000 {
		fmt.Fprintf(&lines, `{"version":1,"id":"a-%d","start":"2026-11-01T08:00:00Z","end":"2026-11-01T09:00:00Z","workload":"%[1]d"}`+"\n", n)
	}
	cmd := exec.Command("prlimit", append([]string{"--as=2048000000"}, h.Command("usage", "-").Args...)...)
	cmd.Stdin = strings.NewReader(lines.String())
	same(t, 1, h.finish(cmd).says("that ulimit -v leaves").code)
}
