package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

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
