package allocation

import (
	"testing"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/internal/fold/pods"
)

// In each case the host has a cycle at 110 s, is suspended for 1,000 s, and has the next at 1,120 s.
func TestNobodyPaysForASuspend(t *testing.T) {
	wake := func(h *host) *host {
		h.suspended = at(1000)
		clear(h.open)
		return h.cycle(1120)
	}
	t.Run("a job", func(t *testing.T) {
		wake(hostWithJob(t)).shows("7 GPU-0 hook 1 20s", "7 GPU-1 hook 1 20s").bills("a7", 40, 40)
	})
	t.Run("a job without a hook", func(t *testing.T) {
		h := newHost(t, 1)
		h.run(1, 0, slurmJob("7"), 100, 50)
		wake(h.cycle(110)).bills("", 20, 0)
	})
	t.Run("a pod", func(t *testing.T) {
		h := newHost(t, 1)
		h.pods.Grants = []pods.Grant{grant("a", 0, 1)}
		wake(h.cycle(110)).shows("a GPU-0 kubelet 1 15s").bills("ml", 15, 15)
	})
	t.Run("a new pod", func(t *testing.T) {
		h := newHost(t, 1).cycle(110)
		h.pods.Grants = []pods.Grant{grant("a", 0, 1)}
		wake(h).bills("ml", 5, 5)
	})
	t.Run("a job that starts just before", func(t *testing.T) {
		h := newHost(t, 1).cycle(110)
		h.start(112, "7", 0)
		wake(h).bills("a7", 8, 8)
	})
	t.Run("a job that starts just after", func(t *testing.T) {
		h := newHost(t, 1).cycle(110)
		h.start(1117, "7", 0)
		wake(h).bills("a7", 3, 3)
	})
	t.Run("a job that ends just before", func(t *testing.T) {
		h := hostWithJob(t)
		h.end(112, "7")
		wake(h).shows().bills("a7", 24, 24)
	})
	t.Run("a job that waits for the driver", func(t *testing.T) {
		h := newHost(t, 1)
		h.snapshot.Fault = backend.Faultf(backend.Timeout, "hung")
		h.start(102, "7", 0)
		h.cycle(110)
		h.snapshot.Fault = nil
		wake(h).bills("a7", 18, 10)
	})
}
