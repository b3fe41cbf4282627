package cycle

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/backend"
	"gpu-textfile-collector/backend/worker"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/workload"
)

// FollowsJobs reports whether any collector would read a hook's note.
func (c *Config) FollowsJobs() bool {
	_, sources := c.needs()
	return sources.Has(observed.FromJobs)
}

// RunForHook tries a cycle that takes the note at a path, and publishes nothing. If that does not
// come about before the context ends, the service's next cycle takes the note.
func RunForHook(ctx context.Context, cfg Config, path string, log *slog.Logger) error {
	if confined(cfg.Root) {
		return nil
	}
	// Hooks queue among themselves. So the service waits for one at most, and one cycle serves many.
	queue, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer queue.Close()
	for errors.Is(unix.Flock(int(queue.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) && ctx.Err() == nil && exists(path) {
		time.Sleep(20 * time.Millisecond)
	}
	if ctx.Err() == nil && exists(path) {
		runner := New(cfg.forHook(), log)
		defer runner.Close()
		if !runner.driverStuck() {
			runner.Run(ctx)
		}
	}
	if exists(path) {
		log.Warn("the GPUs could not be read now; the service's next cycle takes the job's note", "note", path)
	}
	return nil
}

// forHook keeps the timeout. With a shorter one, a slow driver would be recorded as down.
func (c Config) forHook() Config {
	c.Output = Output{}
	c.Interval = 0
	c.Service = false
	c.Collectors = slices.Clone(c.Collectors)
	for i := range c.Collectors {
		if c.Target.Name == "dcgm" {
			c.Collectors[i].Need &^= backend.NeedProfiling // the daemon's watch has those counters
		}
	}
	return c
}

// driverStuck spares a hung driver one more worker for each job.
func (r *Runner) driverStuck() bool {
	st, _ := r.main.Peek(r.Root) // the cycle reports it
	return slices.ContainsFunc(st.Workers, func(w worker.Record) bool {
		return self.Running(w.PID, w.Start) && slices.ContainsFunc(worker.WithStrays(nil), func(killed worker.Record) bool { return killed.PID == w.PID })
	})
}

// confined reports whether this process is inside a job, as under PrologFlags=RunInJob.
// It could open only that job's GPUs, and would take the others for lost.
func confined(root host.Root) bool {
	cgroup, _ := host.ReadFile(root.Path("proc/self/cgroup"), host.MiB)
	return workload.ParseCgroup(string(cgroup)).Job.Kind == model.KindSlurmJob
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
