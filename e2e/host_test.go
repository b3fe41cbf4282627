package e2e

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"gpu-textfile-collector/e2e/rig"
)

const (
	// patience only bounds a test that has already failed.
	patience = time.Minute
	// shortDeadline is for tests of hangs. Healthy GPUs must make it on a busy machine.
	shortDeadline = "--backend.timeout=2s"
)

type host struct {
	*rig.Host
	t *testing.T
}

func newHost(t *testing.T, scenario ...string) *host {
	h := &host{rig.NewHost(t.TempDir(), checked, buildDir), t}
	h.Scenario(scenario...)
	t.Cleanup(func() {
		if overlaps := h.Overlaps(); overlaps != "" {
			t.Error(overlaps)
		}
	})
	return h
}

// logCalls has the fake driver log its calls, for calls.
func (h *host) logCalls() { h.Env = append(h.Env, "FAKE_GPU_LOG="+h.Dir+"/calls") }

type call struct {
	name     string
	gpu, pid int
}

func (h *host) calls() (calls []call) {
	for line := range strings.Lines(rig.ReadFile(h.Dir + "/calls")) {
		var c call
		if _, err := fmt.Sscan(line, &c.name, &c.gpu, &c.pid); err == nil {
			calls = append(calls, c)
		}
	}
	return calls
}

func (h *host) forgetCalls() { rig.Must(os.RemoveAll(h.Dir + "/calls")) }

func (h *host) countCalls(name string) (n int) {
	for _, c := range h.calls() {
		if c.name == name {
			n++
		}
	}
	return n
}

// underSystemd makes runs look like those of the timer.
func (h *host) underSystemd() { h.Env = append(h.Env, "INVOCATION_ID=1") }

func (h *host) parse(text string) *output {
	h.t.Helper()
	metrics, err := rig.Parse(text)
	if err != nil {
		h.t.Fatalf("invalid metrics: %v\n%s", err, text)
	}
	return &output{Metrics: metrics, t: h.t}
}

func (h *host) finish(cmd *exec.Cmd) *output {
	h.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	rig.Must(cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	code := exitCode(cmd.Wait())
	o := h.parse(h.Text())
	o.code = code
	o.stdout = stdout.String()
	o.stderr = stderr.String()
	return o
}

// run runs the binary once, checks its exit status, and returns the metrics file.
func (h *host) run(code int, args ...string) *output {
	h.t.Helper()
	o := h.finish(h.Command(args...))
	if o.code != code {
		h.t.Fatalf("%v: exit status %d, want %d\n%s%s", args, o.code, code, o.stdout, o.stderr)
	}
	return o
}

func names(dir string) (list []string) {
	for _, e := range rig.Get(os.ReadDir(dir)) {
		list = append(list, e.Name())
	}
	return list
}

// varying are the metrics that differ from run to run.
var varying = []string{"gpu_textfile_last_run", "gpu_textfile_run_duration", "gpu_textfile_build_info", "# Written with"}
