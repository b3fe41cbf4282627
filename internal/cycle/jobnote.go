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

// explainLimit is the time for Slurm's files and scontrol.
const explainLimit = 1700 * time.Millisecond

// self is where this process is, whatever the prefix of other host paths.
const self host.Root = "/"

// HookBegan returns when Slurm started this process, on the boot clock.
func HookBegan() time.Duration {
	now := host.Uptime()
	stat, err := self.Stat(os.Getpid())
	// An older process was a long script before it became this program.
	if began := time.Duration(stat.Start) * observed.Tick; err == nil && began <= now && now-began < 10*time.Second {
		return began
	}
	return now
}

// LeaveNote stores what Slurm told this process. The path is empty if there is no note, as for
// a job without GPUs. A note may come with an error, which says what it lacks.
func LeaveNote(ctx context.Context, root host.Root, stateDir string, end bool) (path string, err error) {
	note, err := slurm.ReadHook(os.Getenv)
	if err != nil {
		return "", err
	}
	note.End, note.At = end, HookBegan()
	bootID, err := root.BootID()
	if err != nil {
		return "", fmt.Errorf("cannot tell which boot this is: %w", err)
	}
	if !slurm.HasGPUs(note) && (!end || !mayKnow(stateDir, bootID, note.Job)) {
		return "", nil
	}
	if !end {
		ctx, cancel := context.WithTimeout(ctx, explainLimit)
		defer cancel()
		note = slurm.Explain(ctx, note, root, os.Getenv)
	}
	path, err = jobnotes.Leave(stateDir, bootID, note)
	if note.Problem != "" {
		err = errors.Join(fmt.Errorf("job %s: %s", note.Job, note.Problem), err)
	}
	return path, err
}

// mayKnow looks at the notes first: one that goes meanwhile is in the state by then.
func mayKnow(stateDir, bootID, job string) bool {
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
