package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/recording"
)

const recordInterval = 2 * time.Second

func recordCommand() *command {
	var cycles int
	var anonymize bool
	return &command{
		name: "record", summary: "Print what a few cycles read, for a bug report or a test.",
		details:  "The cycles are 2s apart unless --interval=DURATION says otherwise. It changes no counter. Ctrl-C ends the recording early, and it is still valid.",
		examples: []string{"record --cycles=10 >gpus.jsonl"},
		define: func(c *kingpin.CmdClause) {
			c.Flag("cycles", "How many cycles to record.").Default("5").IntVar(&cycles)
			c.Flag("anonymize", "Replace serials, UUIDs and all names (default: on).").Default("true").BoolVar(&anonymize)
		},
		general: []string{"backend", "collector.profiling"}, ofService: true,
		run: func(ctx context.Context, o *options, log *slog.Logger) int {
			if cycles < 1 {
				return report(errors.New("--cycles must be at least 1"), exitUsage)
			}
			if !o.given["interval"] {
				o.Interval = recordInterval
			}
			return report(record(ctx, o.Config, cycles, anonymize, log), exitFailed)
		},
	}
}

func record(ctx context.Context, cfg cycle.Config, cycles int, anonymize bool, log *slog.Logger) error {
	cfg.TimeCalls = true
	cfg.KeepOpenWhileBusy = false // so that each cycle shows how long the driver takes to start
	runner := cycle.New(cfg, log)
	defer runner.Close()
	view := runner.LookAfresh(ctx)
	if view == nil {
		return errors.New("interrupted before the driver answered")
	}
	var line recording.Cycle
	for _, c := range cfg.Collectors {
		line.Collectors = append(line.Collectors, c.Name)
	}
	var anonymizer recording.Anonymizer
	// The last line is marked, so a cycle is written only after the attempt to read the next one.
	for n := 1; view != nil; n++ {
		line.Observation = *view.Observed
		if anonymize {
			line.Observation = anonymizer.Anonymize(view.Observed)
		}
		view = nil
		if n < cycles {
			select {
			case <-ctx.Done():
			case <-time.After(cfg.Interval - line.Took):
				view = runner.LookAfresh(ctx)
			}
		}
		line.Last = view == nil
		if err := recording.Write(os.Stdout, line); err != nil {
			return fmt.Errorf("cannot print the recording: %w", host.Cause(err))
		}
	}
	return nil
}
