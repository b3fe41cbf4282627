package e2e

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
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

type output struct {
	rig.Metrics
	t              *testing.T
	code           int
	stdout, stderr string
}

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
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	rig.Must(cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	code := exitCode(cmd.Wait())
	o := h.parse(h.Text())
	o.code, o.stdout, o.stderr = code, stdout.String(), stderr.String()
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

func (o *output) mismatch(line string) string {
	at := strings.LastIndexByte(line, ' ')
	want, got := rig.Get(strconv.ParseFloat(line[at+1:], 64)), o.Select(line[:at])
	if len(got) == 1 && math.Abs(got[0].Value-want) <= 1e-12*math.Abs(want) {
		return ""
	}
	name, _, _ := strings.Cut(line[:at], "{")
	return fmt.Sprintf("want %s\n got %v", line, o.Select(name))
}

// has checks that each line, `name{some="labels"} value`, matches exactly one series.
func (o *output) has(lines ...string) *output {
	o.t.Helper()
	for _, line := range lines {
		if problem := o.mismatch(line); problem != "" {
			o.t.Error(problem)
		}
	}
	return o
}

func (o *output) lacks(selectors ...string) *output {
	o.t.Helper()
	for _, selector := range selectors {
		o.count(selector, 0)
	}
	return o
}

func (o *output) count(selector string, want int) *output {
	o.t.Helper()
	if got := o.Select(selector); len(got) != want {
		o.t.Errorf("%s: %d series, want %d: %.600s", selector, len(got), want, fmt.Sprint(got))
	}
	return o
}

// says checks that stderr is one line with all the parts or, without parts, is empty.
func (o *output) says(parts ...string) *output {
	o.t.Helper()
	if strings.Count(o.stderr, "\n") != min(len(parts), 1) {
		o.t.Errorf("stderr should be %d line with %q:\n%s", min(len(parts), 1), parts, o.stderr)
	}
	contains(o.t, o.stderr, parts...)
	return o
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for begin := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(begin) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// A background process is killed when its test ends.
type background struct {
	*exec.Cmd
	t    *testing.T
	log  string
	wait func() error
}

func startProcess(t *testing.T, cmd *exec.Cmd) *background {
	b := &background{Cmd: cmd, t: t, log: t.TempDir() + "/log", wait: sync.OnceValue(cmd.Wait)}
	log := rig.Get(os.Create(b.log))
	defer log.Close()
	cmd.Stderr = log
	rig.Must(cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = b.wait()
	})
	return b
}

func (h *host) daemon(args ...string) *background {
	return startProcess(h.t, h.Command(append(args, "--interval=100ms")...))
}

// stop checks that SIGTERM ends the process well, and returns its log.
func (b *background) stop() string {
	b.t.Helper()
	rig.Must(b.Process.Signal(syscall.SIGTERM))
	if err := b.wait(); err != nil {
		b.t.Errorf("after SIGTERM: %v\n%s", err, rig.ReadFile(b.log))
	}
	return rig.ReadFile(b.log)
}

// await returns the first metrics file that has the lines.
func (h *host) await(lines ...string) (o *output) {
	h.t.Helper()
	eventually(h.t, fmt.Sprint(lines), func() bool {
		o = h.parse(h.Text())
		return !slices.ContainsFunc(lines, func(line string) bool { return o.mismatch(line) != "" })
	})
	return o
}

// awaitCycles returns once the daemon has published that many more times.
func (h *host) awaitCycles(n int) {
	h.t.Helper()
	for range n {
		before := h.Text()
		eventually(h.t, "the next cycle", func() bool { return h.Text() != before })
	}
}

func names(dir string) (list []string) {
	for _, e := range rig.Get(os.ReadDir(dir)) {
		list = append(list, e.Name())
	}
	return list
}

// varying are the metrics that differ from run to run.
var varying = []string{"gpu_textfile_last_run", "gpu_textfile_run_duration", "gpu_textfile_build_info"}
