package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// A disk is a small file system of the test's own, in a mount namespace that needs no root.
type disk struct {
	path  string
	shell func(command string)
}

func newDisk(t *testing.T) disk {
	dir := t.TempDir()
	cmd := exec.Command("sh", "-e")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	cmd.Env = append(os.Environ(), "DISK="+dir)
	stdin := rig.Get(cmd.StdinPipe())
	answers := bufio.NewReader(rig.Get(cmd.StdoutPipe()))
	needs(t, "user namespaces", cmd.Start())
	t.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	try := func(command string) error {
		_, _ = io.WriteString(stdin, command+"\necho\n")
		_, err := answers.ReadString('\n')
		return err
	}
	needs(t, "mounts in a user namespace", try(`mount -t tmpfs -o size=1m tmpfs "$DISK"`))
	return disk{fmt.Sprintf("/proc/%d/root%s", cmd.Process.Pid, dir), func(command string) { rig.Must(try(command)) }}
}

var diskFaults = []struct{ cause, begin, end string }{
	{"no space left on device", `cat /dev/zero >"$DISK/filler" 2>/dev/null || true`, `rm "$DISK/filler"`},
	{"read-only file system", `mount -o remount,bind,ro "$DISK"`, `mount -o remount,bind,rw "$DISK"`},
}

func TestOutputDirectoryThatIsFullOrReadOnly(t *testing.T) {
	for _, c := range diskFaults {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			h := newHost(t, rig.H100s(1))
			d := newDisk(t)
			h.Out = d.path
			h.run(0)
			before := h.Text()
			d.shell(c.begin)
			h.run(1).says("cannot write to "+h.Out, c.cause)
			h.run(1, "--output.split").says(c.cause)
			same(t, before, h.Text())
			d.shell(c.end)
			same(t, []string{"gpu_textfile.prom"}, names(h.Out))
			h.run(0)
		})
	}
}

func TestOutputDirectoryThatIsMissing(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Out += "/absent"
	h.run(1).says("cannot write to "+h.Out, "no such file", "--output.directory")
	d := h.daemon()
	eventually(t, "the error", func() bool { return rig.ReadFile(d.log) != "" })
	rig.Must(os.Mkdir(h.Out, 0o755))
	h.awaitCycles(2)
	same(t, 2, strings.Count(d.stop(), "\n"))
}

// unprivileged makes a command run without root's right to ignore file modes.
func (h *host) unprivileged() *exec.Cmd {
	cmd := h.Command()
	if os.Getuid() == 0 {
		const nobody = 65534
		rig.Output("/", "chown", "-hR", fmt.Sprint(nobody), h.Dir+"/..")
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func TestOutputDirectoryThatIsForbidden(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	rig.Must(os.Chmod(h.Out, 0o555))
	same(t, 1, h.finish(h.unprivileged()).says("permission denied", "run as root").code)
}

func TestModeIs0644UnderAnyUmask(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	rig.Must(os.WriteFile(h.Out+"/gpu_textfile.prom", nil, 0o600))
	cmd := h.Command("--output.split")
	cmd.Path = "/bin/sh"
	cmd.Args = append([]string{"sh", "-c", `umask 077; exec "$@"`, "sh"}, cmd.Args...)
	h.finish(cmd).has("nvidia_up 1")
	for _, name := range names(h.Out) {
		same(t, os.FileMode(0o644), rig.Get(os.Stat(h.Out+"/"+name)).Mode())
	}
	same(t, os.FileMode(0o600), rig.Get(os.Stat(h.State+"/state.json")).Mode())
}

func TestReaderNeverSeesPartOfAFile(t *testing.T) {
	t.Parallel()
	h := newHost(t, "pcie_call_ms 0", rig.H100s(8))
	h.Binary = plain
	h.run(0)
	lines := strings.Count(h.Text(), "\n")
	d := startProcess(t, h.Command("--interval=1ms", "--backend.keep-open"))
	for last, rewrites := "", 0; rewrites < 200; {
		text := h.Text()
		if got := strings.Count(text, "\n"); got != lines || !strings.HasSuffix(text, "\n") {
			t.Fatalf("read %d lines of %d", got, lines)
		}
		if text != last {
			last = text
			rewrites++
		}
	}
	d.stop()
}

func TestSplitOutputAndItsLeftovers(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2), "process compute 7 100")
	h.run(0)
	whole := h.run(0).ByID() // a mean over an interval takes two cycles
	h.run(0, "--output.split").has("nvidia_up 1").lacks("nvidia_temperatures")
	h.parse(rig.ReadFile(h.Out+"/gpu_textfile_pcie.prom")).count("nvidia_pcie_link_width", 2).lacks("nvidia_up")
	h.checkServed()
	series := 0
	for _, name := range names(h.Out) {
		series += len(h.parse(rig.ReadFile(h.Out + "/" + name)).Metrics)
	}
	same(t, len(whole), series)

	h.Scenario("fault nvmlInit_v2 9")
	h.run(3, "--output.split")
	same(t, "", rig.ReadFile(h.Out+"/gpu_textfile_pcie.prom"))

	others := []string{".gpu_textfile.prom", ".gpu_textfile.prom.swp", ".other.prom123", "gpu_textfile_mine.prom", "other.prom"}
	for _, name := range append([]string{".gpu_textfile.prom4711", ".gpu_textfile_ecc.prom1"}, others...) {
		rig.WriteFile(h.Out+"/"+name, "")
	}
	h.run(3, "--output.split", "--collector.disable-defaults", "--collector.pcie")
	same(t, len(others)+2, len(names(h.Out)))
	h.run(3)
	same(t, len(others)+1, len(names(h.Out)))
	h.run(0, "clean")
	same(t, others, names(h.Out))
}

func TestStdout(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	want := h.run(0).ByID(varying...)
	h.Out = ""
	same(t, want, h.parse(h.run(0, "--output.stdout").says().stdout).ByID(varying...))
}

func exporterProcess(pid int, dir string) rig.Process {
	return rig.Process{PID: pid, UID: 990, Start: pid, Name: "node_exporter", Cgroup: "/system.slice/node_exporter.service",
		Cmdline: "node_exporter\x00--collector.textfile.directory\x00" + dir + "/"}
}

func TestDirectoryIsDetectedRememberedAndFollowed(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	first := h.Out
	second := t.TempDir()
	trap := t.TempDir()
	h.Out = ""
	h.Start(exporterProcess(50, first))
	for pid, cgroup := range []string{session, "/system.slice/cron.service", rig.NewPod(1, "a", "b", "c").Cgroup()} {
		impostor := exporterProcess(10+pid, trap)
		impostor.UID = 1001
		impostor.Cgroup = cgroup
		h.Start(impostor)
	}
	same(t, first+"\n", h.run(0, "where").stdout)
	h.run(0).says()
	rig.Must(os.Remove(first + "/gpu_textfile.prom"))

	h.End(50)
	h.run(0).says()
	same(t, []string{"gpu_textfile.prom"}, names(first))

	h.Start(exporterProcess(51, second))
	h.Start(exporterProcess(52, first))
	h.run(1, "--state.directory="+t.TempDir()).says("several", first, second, "--output.directory")

	h.State = t.TempDir()
	h.End(51)
	h.run(0)
	h.End(52)
	h.Start(exporterProcess(53, second))
	h.run(0)
	same(t, [][]string{nil, {"gpu_textfile.prom"}, nil}, [][]string{names(first), names(second), names(trap)})
}
