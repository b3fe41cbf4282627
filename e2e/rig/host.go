package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// BootTime is the simulated host's btime.
const BootTime = 1_700_000_000

// A Host is a simulated machine in a directory.
type Host struct {
	Dir              string
	Root, Out, State string
	Binary           string
	// Libraries is the directory from BuildLibraries, and Set the one in use.
	Libraries, Set string
	Env            []string
}

// NewHost makes a host with no GPUs, no processes and an empty kernel log.
func NewHost(dir, binary, libraries string) *Host {
	DependOnSources()
	h := &Host{Dir: dir, Root: dir + "/root", Out: dir + "/out", State: dir + "/state", Binary: binary, Libraries: libraries, Set: Current}
	Must(os.MkdirAll(h.Out, 0o755))
	h.Write("proc/stat", fmt.Sprintf("cpu 1 2 3\nbtime %d\n", BootTime))
	h.Write("proc/sys/kernel/random/boot_id", "first-boot\n")
	h.Write("etc/passwd", "root:x:0:0::/root:/bin/sh\nuser1:x:1001:1001::/:/bin/sh\nuser2:x:1002:1002::/:/bin/sh\n")
	h.Write("dev/kmsg", "")
	h.Scenario()
	return h
}

// Write replaces a file under the host's root.
func (h *Host) Write(path, text string) { WriteFile(filepath.Join(h.Root, path), text) }

// Remove deletes a file or directory under the host's root.
func (h *Host) Remove(path string) { Must(os.RemoveAll(filepath.Join(h.Root, path))) }

// Link makes a symbolic link under the host's root.
func (h *Host) Link(path, target string) {
	h.Remove(path)
	Must(os.MkdirAll(filepath.Dir(filepath.Join(h.Root, path)), 0o755))
	Must(os.Symlink(target, filepath.Join(h.Root, path)))
}

// Scenario replaces what the fake driver shows.
func (h *Host) Scenario(lines ...string) { WriteFile(h.Dir+"/scenario", ScenarioText(lines...)) }

// Overlaps returns the fake driver's complaints about calls that must not overlap.
func (h *Host) Overlaps() string { return ReadFile(h.Dir + "/scenario.overlap") }

// ScenarioText returns a scenario with a recent driver.
func ScenarioText(lines ...string) string {
	return "driver 590.48.01\ncuda 13010\n" + strings.Join(lines, "\n") + "\n"
}

// UUID returns the UUID of GPU n.
func UUID(n int) string { return fmt.Sprintf("GPU-00000000-0000-4000-8000-%012d", n) }

// Card returns the scenario section of GPU n, as one of the cards in testdata/cards.
func Card(name string, n int) string {
	return fmt.Sprintf("[gpu %d]\nuuid %s\nminor %d\nbus 00000000:%02X:00.0\n%s", n, UUID(n), n, 0x3b+n, Get(os.ReadFile(Repo("testdata/cards", name+".gpu"))))
}

// H100s returns the sections of that many H100s.
func H100s(count int) (sections string) {
	for n := range count {
		sections += Card("h100", n)
	}
	return sections
}

// A Process is an entry of the simulated /proc.
type Process struct {
	PID, UID, Start       int
	Name, Cmdline, Cgroup string
}

// Start adds a process to /proc.
func (h *Host) Start(p Process) {
	dir := fmt.Sprintf("proc/%d/", p.PID)
	h.Write(dir+"status", fmt.Sprintf("Name:\tx\nUid:\t%d\t4\t4\t4\nGid:\t%d\t4\t4\t4\n", p.UID, p.UID))
	h.Write(dir+"cmdline", p.Cmdline+"\x00")
	h.Write(dir+"cgroup", "0::"+p.Cgroup+"\n")
	h.Write(dir+"stat", fmt.Sprintf("%d (%s) S 1 1 1 0 -1 4194304 0 0 0 0 0 0 0 0 20 0 1 0 %d 1000 10\n", p.PID, p.Name, p.Start))
}

// End takes a process out of /proc.
func (h *Host) End(pid int) { h.Remove(fmt.Sprint("proc/", pid)) }

// A Pod is one container of a pod.
type Pod struct{ Namespace, Name, Container, UID, ID string }

// NewPod returns a pod with ids made of n.
func NewPod(n int, namespace, name, container string) Pod {
	return Pod{namespace, name, container, fmt.Sprintf("%08x-0000-4000-8000-%012x", n, n), fmt.Sprintf("c%063x", n)}
}

// Cgroup returns the container's cgroup path.
func (p Pod) Cgroup() string {
	return fmt.Sprintf("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod%s.slice/cri-containerd-%s.scope", strings.ReplaceAll(p.UID, "-", "_"), p.ID)
}

// LinkPath returns the path of kubelet's link to the container's log.
func (p Pod) LinkPath() string {
	name := fmt.Sprintf("%s_%s_%s-%s", p.Name, p.Namespace, p.Container, p.ID)
	return "var/log/containers/" + name[:min(len(name), 251)] + ".log"
}

// Add makes kubelet's link for a pod, and returns its cgroup path.
func (h *Host) Add(p Pod) string {
	h.Link(p.LinkPath(), fmt.Sprintf("/var/log/pods/%s_%s_%s/%s/0.log", p.Namespace, p.Name, p.UID, p.Container))
	return p.Cgroup()
}

// Environ returns a minimal environment in which the binary finds the fake driver.
func (h *Host) Environ() []string {
	return append([]string{
		"LD_LIBRARY_PATH=" + filepath.Join(h.Libraries, h.Set), "FAKE_GPU_SCENARIO=" + h.Dir + "/scenario",
		"PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0 halt_on_error=1",
	}, h.Env...)
}

// Command returns a run of the binary on the host. A flag in args replaces the host's own.
func (h *Host) Command(args ...string) *exec.Cmd {
	for flag, value := range map[string]string{"--path.rootfs": h.Root, "--output.directory": h.Out, "--state.directory": h.State} {
		if value != "" && !slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, flag) }) {
			args = append(slices.Clip(args), flag+"="+value)
		}
	}
	cmd := exec.Command(h.Binary, args...)
	cmd.Env = h.Environ()
	return cmd
}

// Text returns the main metrics file, or "" if there is none.
func (h *Host) Text() string { return ReadFile(h.Out + "/gpu_textfile.prom") }
