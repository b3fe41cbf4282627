package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

const exporterPID = 50

// runExporter starts a real node_exporter on a directory, and shows it in /proc as reading another or the same.
func (h *host) runExporter(reads, claims string, uid int) {
	_, args := startExporter(h.t, reads)
	p := exporterProcess(exporterPID, claims)
	p.UID = uid
	p.Cmdline = p.Cmdline + "\x00" + args[0]
	h.Start(p)
}

// systemctl fakes what systemd says of the units.
func (h *host) systemctl(active, enabled string) {
	rig.WriteFile(h.Dir+"/units", fmt.Sprintf("is-active %s\nis-enabled %s\n", active, enabled))
}

// healthyHost has one cycle behind it, and nothing for doctor to find.
func healthyHost(t *testing.T) *host {
	h := newHost(t, rig.Card("h100", 0), onGPU(7), "sample 7 42 1", rig.Card("geforce", 1))
	h.startIn(7, h.Add(rig.NewPod(1, "ml", "train-0", "main")))
	h.Link("proc/self/ns/pid", "pid:[4026531836]")
	h.Write("run/systemd/system/.keep", "")
	h.Write(checkpointPath, checkpoint("time-slicing"))
	h.Env = append(h.Env, "FAKE_UNITS="+h.Dir+"/units", "PATH="+rig.Repo("testdata/fake")+":"+os.Getenv("PATH"))
	h.systemctl("gpu-textfile-collector.timer", "gpu-textfile-collector.timer")
	h.runExporter(h.Out, h.Out, 0)
	h.run(0)
	return h
}

func TestDoctorDescribesAHealthyHostAndChangesNothing(t *testing.T) {
	t.Parallel()
	h := healthyHost(t)
	files := func() string { return rig.Output(h.Dir, "find", ".", "-printf", `%p %s %C@\n`) }
	before := files()
	report := h.run(0, "doctor").says().stdout
	same(t, before, files())
	contains(t, regexp.MustCompile(` +`).ReplaceAllString(report, " "),
		"driver 590.48.01, CUDA 13.1, GPUs: 2", "GPU 0: NVIDIA H100 80GB HBM3, "+rig.UUID(0), "persistence mode is on", "persistence mode is off",
		"does not support", "fanspeed", "0 7 python3 user1 pod ml/train-0 100 42", "node_exporter (PID 50) serves the file", "gpu_textfile.prom is ",
		"timer is active", "kernel log is readable", "checkpoint is readable", "/var/log/containers is readable", "host's PID namespace", "Problems: 0")
}

func TestDoctorNamesEachProblemWithItsFix(t *testing.T) {
	for _, c := range []struct {
		problem, fix string
		spoil        func(h *host)
	}{
		{"libnvidia-ml.so.1", "install", func(h *host) { h.Set = rig.NoDriver }},
		{"version_mismatch", "reboot", func(h *host) { h.Scenario("fault nvmlInit_v2 18") }},
		{"GPU 1 " + rig.UUID(1) + " is down (lost)", "dmesg", func(h *host) { h.Scenario(rig.H100s(2), "fault * 15") }},
		{"cannot read temperatures", "nvidia-smi -q -i 1", func(h *host) { h.Scenario(rig.H100s(2), "temperature !999") }},
		{"no permission to read power_usage", "root", func(h *host) { h.Scenario(rig.H100s(2), "power_mw !4") }},
		{"is not a directory", "mkdir -p", func(h *host) { h.Out += "/absent" }},
		{"cannot find", "journalctl", func(h *host) { rig.Must(os.Remove(h.Out + "/gpu_textfile.prom")) }},
		{"is stale: 1h0m", "journalctl", func(h *host) {
			rig.Must(os.Chtimes(h.Out+"/gpu_textfile.prom", time.Now(), time.Now().Add(-time.Hour)))
		}},
		{"no node_exporter is running", "--collector.textfile.directory=", func(h *host) { h.End(exporterPID) }},
		{"no running node_exporter reads", "--collector.textfile.directory=", func(h *host) { h.runExporter(h.State, h.State, 0) }},
		{"does not serve the file", "textfile collector", func(h *host) { h.runExporter(h.State, h.Out, 0) }},
		{"has no permission for", "/out\n", func(h *host) {
			rig.Must(os.Chmod(h.Dir+"/..", 0o755))
			rig.Must(os.Chmod(h.Out, 0o700))
			h.runExporter(h.State, h.Out, 4990)
		}},
		{"neither the timer nor the daemon", "systemctl enable --now gpu-textfile-collector.timer", func(h *host) { h.systemctl("", "") }},
		{"will not start at boot", "systemctl enable gpu-textfile-collector-daemon.service", func(h *host) {
			h.systemctl("gpu-textfile-collector-daemon.service", "")
		}},
		{"the timer refuses its flags", "daemon.service", func(h *host) {
			h.Write("etc/default/gpu-textfile-collector", "ARGS=--web.listen-address=127.0.0.1:1")
		}},
		{"last run failed", "journalctl", func(h *host) {
			rig.WriteFile(h.Dir+"/units", rig.ReadFile(h.Dir+"/units")+"is-failed gpu-textfile-collector.service\n")
		}},
		{"no Xid counts", "CAP_SYSLOG", func(h *host) { h.Remove("dev/kmsg") }},
		{"no GPU shares", "--collector.metagpu.checkpoint", func(h *host) { h.Write(checkpointPath, "{") }},
		{"the state cannot be used", "next cycle", func(h *host) { rig.WriteFile(h.State+"/state.json", "{") }},
		{"not the host's PID namespace", "--pid=host", func(h *host) { h.Link("proc/self/ns/pid", "pid:[4026532999]") }},
	} {
		t.Run(c.problem[:min(len(c.problem), 30)], func(t *testing.T) {
			t.Parallel()
			h := healthyHost(t)
			c.spoil(h)
			report := h.run(1, "doctor").stdout
			if !regexp.MustCompile(`PROBLEM .*`+regexp.QuoteMeta(c.problem)+`.*\n +fix: .*`+regexp.QuoteMeta(c.fix)).MatchString(report) ||
				!strings.HasSuffix(report, "Problems: 1\n") {
				t.Errorf("want only %q, with the fix %q:\n%s", c.problem, c.fix, report)
			}
		})
	}
}

func TestDoctorTakesTheFlagsOfTheInstalledService(t *testing.T) {
	t.Parallel()
	h := healthyHost(t)
	h.Remove("dev/kmsg")
	h.Write("etc/default/gpu-textfile-collector", `ARGS="--no-collector.xid --backend=dcgm"`)
	contains(t, h.run(0, "doctor").stdout, "dcgm library loaded")
}

func TestDoctorEscapesNamesThatCouldDriveATerminal(t *testing.T) {
	t.Parallel()
	h := healthyHost(t)
	h.Start(rig.Process{PID: 7, UID: 1001, Start: 900, Name: "\x1b[2Jx", Cgroup: session})
	contains(t, h.run(0, "doctor").stdout, `\x1b[2Jx`)
}
