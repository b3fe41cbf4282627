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

// RunForHook runs a cycle that applies the note at a path, and publishes nothing. If the context
// ends first, the service's next cycle applies the note.
func RunForHook(ctx context.Context, cfg Config, path string, log *slog.Logger) error {
	if runsInsideJob(cfg.Root) {
		return nil
	}
	// Hooks first wait for each other. So the service waits for at most one, and one cycle serves many.
	queue, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer queue.Close()
	notePending := func() bool { return ctx.Err() == nil && exists(path) }
	for notePending() {
		err := unix.Flock(int(queue.Fd()), unix.LOCK_EX|unix.LOCK_NB)
		if !errors.Is(err, unix.EWOULDBLOCK) {
			break
		}
		time.Sleep(20 * time.Millisecond)
	}
	if notePending() {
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

// forHook returns the settings of a hook's cycle. It keeps the timeout: with a shorter one, a slow
// driver would be recorded as down.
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

// driverStuck reports whether a killed worker still hangs in the driver. Each hook would add another.
func (r *Runner) driverStuck() bool {
	st, _ := r.main.Peek(r.Root) // the cycle reports the error
	return slices.ContainsFunc(st.Workers, func(w worker.Record) bool {
		samePID := func(killed worker.Record) bool { return killed.PID == w.PID }
		return self.Running(w.PID, w.Start) && slices.ContainsFunc(worker.WithStrays(nil), samePID)
	})
}

// runsInsideJob reports whether this process is inside a job, as under PrologFlags=RunInJob.
// It could open only that job's GPUs, and would report the others as lost.
func runsInsideJob(root host.Root) bool {
	cgroup, _ := host.ReadFile(root.Path("proc/self/cgroup"), host.MiB)
	return workload.ParseCgroup(string(cgroup)).Job.Kind == model.KindSlurmJob
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
