package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"gpu-textfile-collector/e2e/rig"
)

// kill stands for SIGKILL among the errors that runFailing takes.
const kill syscall.Errno = 0

var injector = sync.OnceValues(func() (string, error) {
	path := buildDir + "/inject"
	rig.Output(rig.Repo("e2e/testdata"), "gcc", "-O1", "-Wall", "-Werror", "-pthread", "-o", path, "inject.c")
	return path, exec.Command(path, "^$", "0", "0", os.DevNull, "/bin/true").Run()
})

// runFailing is a run whose nth file operation on a matching path fails. It returns that
// operation and its path, or "" if the run had fewer.
func (h *host) runFailing(pattern string, n int, errno syscall.Errno, args ...string) (o *output, failed string) {
	h.t.Helper()
	inject, err := injector()
	needs(h.t, "seccomp's user notifications", err)
	report := h.Dir + "/injected"
	cmd := h.Command(args...)
	rig.Must(os.RemoveAll(report))
	cmd.Path = inject
	cmd.Args = append([]string{inject, pattern, fmt.Sprint(n), fmt.Sprint(int(errno)), report}, cmd.Args...)
	return h.finish(cmd), rig.ReadFile(report)
}
