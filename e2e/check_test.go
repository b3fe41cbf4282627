package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/e2e/rig"
)

func TestCheckRefusesWrongFlagsAsUnknown(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1))
	h.Binary = plain
	for flag, message := range map[string]string{"--ignore=xids": "valid: driver_down, gpu_down", "--format=xml": "text,json", "--warning=3": "--warning"} {
		contains(t, h.run(3, "check", flag).says(message).stdout, "UNKNOWN: ", message)
	}
}

func TestCheckTakesNoLockAndAsksOnlyAboutTheGPUs(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(1), "remap_failed 1", onGPU(7))
	rig.WriteFile(h.State+"/lock", "")
	lock := rig.Get(os.Open(h.State + "/lock"))
	defer lock.Close()
	rig.Must(unix.Flock(int(lock.Fd()), unix.LOCK_EX))
	h.logCalls()
	h.run(2, "check").says()
	same(t, []string{"lock"}, names(h.State))
	same(t, 0, len(names(h.Out)))
	if slices.ContainsFunc(h.calls(), func(c call) bool { return strings.Contains(c.name, "Process") }) {
		t.Errorf("it asked for processes: %v", h.calls())
	}
}

func TestCheckAnswersOnAHungDriver(t *testing.T) {
	t.Parallel()
	h := newHost(t, "fault nvmlInit_v2 hang", rig.H100s(1))
	contains(t, h.run(2, "check").stdout, "CRITICAL: host driver_down", "no answer within 7.5s")
}

// It is not parallel, like the other tests of stuck workers.
func TestCheckAddsNoStuckWorker(t *testing.T) {
	h := newHost(t, "fault nvmlInit_v2 wedge", rig.H100s(1))
	h.logCalls()
	h.wedge()
	rig.Must(os.RemoveAll(h.State))
	contains(t, h.run(2, "check").stdout, "driver_down", "still stuck")
	same(t, 0, len(h.calls()))
}

func TestCheckWithoutRights(t *testing.T) {
	t.Parallel()
	h := newHost(t, rig.H100s(2))
	h.Binary = plain
	check := func(code int, parts ...string) {
		t.Helper()
		cmd := h.unprivileged()
		cmd.Args = append(cmd.Args, "check")
		o := h.finish(cmd)
		same(t, code, o.code)
		contains(t, o.stdout, parts...)
	}
	h.plugGPU(0, "nvidia")
	h.plugGPU(1, "nvidia")
	rig.Must(os.Chmod(h.Root+"/dev/kmsg", 0))
	check(0, "OK: 2 GPUs are fit for work. Not seen: Xid counts", "run as root")
	h.Scenario(rig.H100s(2), "fault * 4")
	check(3, "UNKNOWN", "GPU 1", "no_permission")

	// As in a job that has one of the two.
	h.Scenario(rig.H100s(1))
	h.Write("dev/nvidia1", "")
	rig.Must(os.Chmod(h.Root+"/dev/nvidia1", 0))
	check(0, "OK: 1 GPU is fit for work", "may not use")

	// What the service has found counts, though neither its state nor the log can be read.
	h.Scenario(rig.H100s(2))
	(&kernelLog{h: h}).add(4, xidLine(48))
	h.run(0)
	rig.Must(os.Chmod(h.Root+"/dev/kmsg", 0))
	rig.Must(os.Chmod(h.State+"/state.json", 0))
	check(2, "CRITICAL: GPU 0 (00000000:3B:00.0) xid (reset). Not seen: ", "Xid 48")

	// It also counts where the log can be read, and the line has left its ring.
	h.Write("dev/kmsg", "")
	check(2, "CRITICAL: GPU 0 (00000000:3B:00.0) xid (reset)")
}

func TestCheckDrainsNoNodeWhoseDriverIsOnlySlow(t *testing.T) {
	t.Parallel()
	h := newHost(t, "fault nvmlInit_v2 sleep 4000", rig.H100s(1))
	h.run(0)
	h.Scenario("fault nvmlInit_v2 hang", rig.H100s(1))
	contains(t, h.run(3, "check").stdout, "UNKNOWN", "nvidia-persistenced")
}
