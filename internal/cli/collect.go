package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/write/web"
)

const collectName = "collect"

func collectCommand() *command {
	return &command{
		name: collectName, summary: "Read the GPUs and publish their metrics, once or at an interval.",
		details:  "This is what runs without a command, and what the timer and the daemon run.",
		examples: []string{"--output.stdout", "--interval=10s --output.directory=/var/lib/node_exporter"},
		general:  []string{""}, // all of them
		run:      collect,
	}
}

// collect runs one cycle or the loop.
func collect(ctx context.Context, o *options, log *slog.Logger) int {
	loop, stopServing := context.WithCancelCause(ctx)
	defer stopServing(nil)
	if o.serving() {
		server, err := web.Start(o.web, o.StaleAfter(), log, stopServing)
		if err != nil {
			return report(err, exitFailed)
		}
		defer server.Close()
		o.Output.Serve = server.Set
	}
	runner := cycle.New(o.Config, log)
	defer runner.Close()

	if o.Interval == 0 {
		outcome := runner.Run(ctx)
		if runner.Wrote != "" && isTerminal(unix.Stderr) { // cron would mail the line
			fmt.Fprintf(os.Stderr, "Wrote %s\n", runner.Wrote)
		}
		return exitStatusOf(outcome)
	}
	runner.Loop(loop)
	if ctx.Err() == nil { // there was no signal, so the HTTP server has failed
		return report(context.Cause(loop), exitFailed)
	}
	if o.cleanOnExit {
		return cleanCommand().run(ctx, o, log)
	}
	return exitOK
}

func exitStatusOf(outcome cycle.Outcome) int {
	switch outcome {
	case cycle.Healthy:
		return exitOK
	case cycle.Degraded:
		return exitDegraded
	default:
		return exitFailed
	}
}
