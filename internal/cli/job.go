package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/write/state"
)

const (
	// readingLimit is how long after its start a hook gives up its reading, and hookLimit when it
	// exits without having tidied up.
	readingLimit = 2100 * time.Millisecond
	hookLimit    = 2500 * time.Millisecond
	// noteLimit is beyond those, so that a host which is starved of CPU loses no job.
	noteLimit = 30 * time.Second
)

func jobCommand() *command {
	var event string
	return &command{
		name: "job", summary: "Tell the collector that a Slurm job starts or ends. For the prolog and the epilog.",
		details: "It takes the job's id, user, account and GPUs from Slurm's environment, and reads the GPUs, so that the job's time and " +
			"energy are exact. It publishes nothing. Since a prolog that fails drains the node, it always exits with 0, within 3 s.",
		examples: []string{"job start", "job end"},
		general:  []string{defaultsFlag}, ofService: true,
		define: func(c *kingpin.CmdClause) {
			c.Arg("event", "start or end.").Required().HintOptions("start", "end").EnumVar(&event, "start", "end")
		},
		refuse: refuseHook,
		run: func(ctx context.Context, o *options, log *slog.Logger) int {
			if o.FollowsJobs() {
				hook(ctx, o, event == "end", log)
			}
			return exitOK
		},
	}
}

func hook(ctx context.Context, o *options, end bool, log *slog.Logger) {
	began, notes := cycle.HookBegan(), make(chan string, 1)
	within(noteLimit, func() error {
		note, err := cycle.LeaveNote(ctx, o.Root, o.StateDir, end)
		notes <- note
		return err
	})
	if len(notes) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, began+readingLimit-host.Uptime())
	defer cancel()
	if note := <-notes; note != "" {
		within(began+hookLimit-host.Uptime(), func() error { return cycle.RunForHook(ctx, o.Config, note, log) })
	}
}

// refuseHook still leaves the note, for the cycle that runs once the flags are mended.
func refuseHook(wrong error) int {
	args := os.Args[1:]
	within(noteLimit, func() error {
		if slices.Contains(args, "start") == slices.Contains(args, "end") {
			return wrong
		}
		root := host.Root(lastValue(args, "path.rootfs", "/"))
		// Not parsed, since that may be what failed.
		data, _ := host.ReadFile(lastValue(args, defaultsFlag, root.Path(defaultsPath)), defaultsLimit)
		var words []string
		for line := range strings.Lines(string(data)) {
			line, _, _ = strings.Cut(line, "#")
			words = append(words, strings.Fields(strings.NewReplacer(`"`, " ", "'", " ", "ARGS=", " ").Replace(line))...)
		}
		dir := lastValue(append(words, args...), "state.directory", state.DefaultDir())
		_, err := cycle.LeaveNote(context.Background(), root, dir, slices.Contains(args, "end"))
		return errors.Join(wrong, err)
	})
	return exitOK
}

// lastValue finds a flag among arguments that do not parse.
func lastValue(args []string, flag, otherwise string) string {
	for i, arg := range slices.Backward(args) {
		if value, ok := strings.CutPrefix(arg, "--"+flag+"="); ok && value != "" {
			return value
		} else if arg == "--"+flag && i+1 < len(args) {
			return args[i+1]
		}
	}
	return otherwise
}

// within reports the error of some work, or abandons it after a time. That is as safe as a kill.
func within(limit time.Duration, work func() error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if bug := recover(); bug != nil {
				report(fmt.Errorf("internal error: %v", bug), exitOK)
			}
		}()
		report(work(), exitOK)
	}()
	select {
	case <-done:
	case <-time.After(limit):
	}
}
