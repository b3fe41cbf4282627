package e2e

import (
	"fmt"
	"strings"
	"testing"

	"gpu-textfile-collector/e2e/rig"
	hostfiles "gpu-textfile-collector/internal/read/host"
)

func TestASummaryOfFourHostsSaysWhoseFaultItWas(t *testing.T) {
	t.Parallel()
	central := t.TempDir()
	var h *host
	for n, code := range []int{31, 48, 79, 0} {
		h = newHost(t)
		h.Binary = plain
		h.Write("proc/sys/kernel/hostname", fmt.Sprint("node", n, "\n"))
		h.Write("dev/kmsg", "")
		h.startInJob(slurmCgroup(7), "/step_0/user/task_0")
		slowdown := "clock_events 0"
		if code == 0 {
			slowdown = "clock_events 0x80"
		}
		h.Scenario(rig.H100s(1), "minor 5", slowdown, onGPU(50), "sample 50 90 30")
		h.run(0)
		h.run(0)
		if code != 0 {
			log := &kernelLog{h: h, micros: int(hostfiles.Uptime().Microseconds())}
			log.add(4, strings.Replace(xidLine(code), "pid=4242", "pid=50", 1))
		}
		h.run(0)
		rig.WriteFile(fmt.Sprint(central, "/", n, ".jsonl"), h.run(0, "export").stdout)
	}

	const gpu = `GPU 0 \(00000000:3B:00.0\) of `
	summary := h.run(0, "usage", "--workload=7", central).says().stdout
	same(t, 4, len(matches(`(?m)^(GPU) [^u]`, summary)))
	same(t, []string{"node1 had Xid 48", "node2 had Xid 79"}, matches(gpu+`(\w+ had Xid \d+) at \d.*the hardware's fault`, summary))
	same(t, []string{"node0 had Xid 31"}, matches(gpu+`(\w+ had Xid \d+) at \d.*likely your program's fault`, summary))
	same(t, []string{"node3"}, matches(gpu+`(\w+) was throttled`, summary))
	same(t, []string{"node2"}, matches(gpu+`(\w+)`, h.run(0, "events", "--host=node2", "--gpu=0", central).stdout))

	for _, format := range []string{"--format=text", "--format=json"} {
		contains(t, h.run(0, "events", format, central).stdout, "python3", "user1")
		same(t, 0, len(matches(`(python3|user1|slurm_job|pid=50)`, h.run(0, "events", "--no-users", format, central).stdout)))
	}
}
