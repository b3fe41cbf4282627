package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"gpu-textfile-collector/e2e/rig"
)

// Each file is a terabyte, so a run that tried to read it would never end.
func TestEveryFileHasASizeLimit(t *testing.T) {
	container := strings.Repeat("d", 64)
	const job = "/system.slice/slurmstepd.scope/s5K1KKYAYG5D00"
	for _, c := range []struct {
		file, limit string
		code        int
	}{
		{"root/proc/1/stat", "64 KiB", 0},
		{"root/proc/1/cgroup", "256 KiB", 0},
		{"root/etc/passwd", "32 MiB", 0},
		{"root/var/lib/docker/containers/" + container + "/config.v2.json", "4 MiB", 0},
		{"root/var/lib/containers/storage/overlay-containers/containers.json", "32 MiB", 0},
		{"root/sys/fs/cgroup" + job + "/step_0/slurm/cgroup.procs", "1 MiB", 0},
		{"root/" + checkpointPath, "32 MiB", 0},
		{"root/dev/kmsg", "64 MiB", 0},
		{"state/state.json", "256 MiB", 0},
		{"defaults", "64 KiB", 2},
		{"web.yml", "4 MiB", 2},
		{"key.pem", "4 MiB", 2},
		// These are read in part or done without, and cost no metric worth a line in the log.
		{file: "root/proc/1/status"}, {file: "root/proc/1/cmdline"}, {file: "root/proc/stat"},
		{file: "root/proc/sys/kernel/random/boot_id"}, {file: "root/etc/docker/daemon.json"},
	} {
		for _, kind := range []string{"huge", "fifo"} {
			t.Run(fmt.Sprintf("%s %.40s", kind, c.file), func(t *testing.T) {
				t.Parallel()
				h := newHost(t, rig.H100s(1), onGPU(1, 2))
				h.Binary = plain
				h.startIn(1, "/system.slice/docker-"+container+".scope")
				h.startIn(2, job+"/step_0/user/task_0")
				rig.WriteFile(h.Dir+"/defaults", "")
				rig.WriteFile(h.Dir+"/web.yml", "tls_server_config: {cert_file: cert.pem, key_file: key.pem}")
				path := h.Dir + "/" + c.file
				cause := "limit of " + c.limit
				rig.WriteFile(path, rig.ReadFile(path))
				rig.Must(os.Truncate(path, 1<<40))
				if kind == "fifo" {
					cause = "not a regular file"
					rig.Must(os.Remove(path))
					rig.Must(syscall.Mkfifo(path, 0o644))
				}

				args := []string{"--defaults-file=" + h.Dir + "/defaults"}
				if c.code == 2 {
					args = append(args, "--web.config.file="+h.Dir+"/web.yml", "--web.listen-address="+freeAddress())
				}
				o := h.run(c.code, args...)
				if c.limit != "" {
					o.says(path, cause)
					contains(t, rig.ReadFile(rig.Repo("docs/reliability.md")), "| "+c.limit+" |")
				}
				if c.code == 0 {
					o.has("nvidia_temperatures 59").count("my_gpu_process_active", 2)
				}
			})
		}
	}
}
