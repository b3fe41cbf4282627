package cycle

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/observed"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/read/slurm"
	"gpu-textfile-collector/internal/write/jobnotes"
	"gpu-textfile-collector/internal/write/state"
)

// gresTimeout limits the time for reading Slurm's configuration and running scontrol.
const gresTimeout = 1700 * time.Millisecond

// self is the root for this process's own /proc entries, regardless of --path.rootfs.
const self host.Root = "/"

// HookBegan returns when Slurm started this process, on the boot clock.
func HookBegan() time.Duration {
	now := host.Uptime()
	stat, err := self.Stat(os.Getpid())
	began := time.Duration(stat.Start) * observed.Tick
	// An older process is a long-running script that has replaced itself with this program.
	if err != nil || began > now || now-began >= 10*time.Second {
		return now
	}
	return began
}

// LeaveNote stores what Slurm told this process. The path is empty if there is no note, as for
// a job without GPUs. A note may come with an error, which says what it lacks.
func LeaveNote(ctx context.Context, root host.Root, stateDir string, end bool) (path string, err error) {
	note, err := slurm.ReadHook(os.Getenv)
	if err != nil {
		return "", err
	}
	note.End = end
	note.At = HookBegan()
	bootID, err := root.BootID()
	if err != nil {
		return "", fmt.Errorf("cannot tell which boot this is: %w", err)
	}
	// An epilog may not be told the job's GPUs.
	needed := slurm.HasGPUs(note) || (end && mayBeTracked(stateDir, bootID, note.Job))
	if !needed {
		return "", nil
	}
	if !end {
		ctx, cancel := context.WithTimeout(ctx, gresTimeout)
		defer cancel()
		note = slurm.AddGres(ctx, note, root, os.Getenv)
	}
	path, err = jobnotes.Leave(stateDir, bootID, note)
	if note.Problem != "" {
		err = errors.Join(fmt.Errorf("job %s: %s", note.Job, note.Problem), err)
	}
	return path, err
}

// mayBeTracked reports whether the state has the job, or a waiting note may start it. It checks
// the notes first: one that is removed meanwhile is in the state by then.
func mayBeTracked(stateDir, bootID, job string) bool {
	if waiting, _ := host.Names(slurm.NotesDir(stateDir)); len(waiting) > 0 {
		return true
	}
	st, err := state.Peek(stateDir, bootID)
	for known := range st.Allocations.Watched {
		if known.Kind == model.KindSlurmJob && known.Job == job {
			return true
		}
	}
	return err != nil
}
