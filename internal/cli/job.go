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
	// readingLimit is the time after its start at which a hook stops reading the GPUs.
	readingLimit = 2100 * time.Millisecond
	// hookLimit is the time after its start at which a hook exits, even if it has not cleaned up.
	hookLimit = 2500 * time.Millisecond
	// noteLimit bounds the writing of the job's note. It is much longer, so that no job is lost on a
	// host that is starved of CPU.
	noteLimit = 30 * time.Second
)

func jobCommand() *command {
	var event string
	return &command{
		name: "job", summary: "Tell the collector that a Slurm job starts or ends. For the prolog and the epilog.",
		details: "It takes the job's id, user, account and GPUs from Slurm's environment, and reads the GPUs, so that the job's time and " +
			"energy are exact. It publishes nothing. It always exits with 0, because a prolog that fails drains the node. " +
			"It waits up to 2.5 s for the GPUs. On an overloaded host it may take up to 30 s to record the job.",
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

// hook records the job's start or end in a note, and then tries to run a cycle that applies it.
func hook(ctx context.Context, o *options, end bool, log *slog.Logger) {
	began := cycle.HookBegan()
	timeLeft := func(limit time.Duration) time.Duration { return began + limit - host.Uptime() }

	written := make(chan string, 1)
	runWithLimit(noteLimit, func() error {
		note, err := cycle.LeaveNote(ctx, o.Root, o.StateDir, end)
		written <- note
		return err
	})
	if len(written) == 0 {
		return // the time ran out
	}
	note := <-written
	if note == "" {
		return
	}
	readingCtx, cancel := context.WithTimeout(ctx, timeLeft(readingLimit))
	defer cancel()
	runWithLimit(timeLeft(hookLimit), func() error { return cycle.RunForHook(readingCtx, o.Config, note, log) })
}

// refuseHook reports wrong flags. It still writes the job's note, which a cycle applies once the
// flags are fixed.
func refuseHook(flagErr error) int {
	args := os.Args[1:]
	runWithLimit(noteLimit, func() error {
		positional := positionalArgs(args)
		end := slices.Contains(positional, "end")
		if slices.Contains(positional, "start") == end {
			return flagErr
		}
		root := host.Root(lastValue(args, "path.rootfs", "/"))
		defaults := wordsOfDefaults(lastValue(args, defaultsFlag, root.Path(defaultsPath)))
		stateDir := lastValue(append(defaults, args...), "state.directory", state.DefaultDir())
		_, err := cycle.LeaveNote(context.Background(), root, stateDir, end)
		return errors.Join(flagErr, err)
	})
	return exitOK
}

// wordsOfDefaults splits a defaults file into words without checking its syntax, which may be broken.
func wordsOfDefaults(path string) (words []string) {
	data, _ := host.ReadFile(path, defaultsLimit)
	removeSyntax := strings.NewReplacer(`"`, " ", "'", " ", "ARGS=", " ")
	for line := range strings.Lines(string(data)) {
		line, _, _ = strings.Cut(line, "#")
		words = append(words, strings.Fields(removeSyntax.Replace(line))...)
	}
	return words
}

// runWithLimit runs work and prints its error or panic. After the limit it returns without waiting
// any longer. The process then exits, which leaves the state as safe as a kill does.
func runWithLimit(limit time.Duration, work func() error) {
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
