package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/cycle"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/read/host"
	"gpu-textfile-collector/internal/recording"
)

const recordInterval = 2 * time.Second

func recordCommand() *command {
	var cycles int
	var anonymize bool
	return &command{
		name: "record", summary: "Print what a few cycles read, for a bug report or a test.",
		details:  "The cycles are 2s apart unless --interval=DURATION says otherwise. It changes no counter. Ctrl-C ends the recording early, and whole.",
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
	cfg.KeepOpenWhileBusy = false // each cycle shows what a start costs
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
	// A cycle is written once it is known whether another follows.
	for n := 1; view != nil; n++ {
		if line.Observation = *view.Observed; anonymize {
			line.Observation = anonymizer.Anonymize(view.Observed)
		}
		if view = nil; n < cycles {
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

func replayCommand() *command {
	var path string
	return &command{
		name: "replay", summary: "Print the metrics of a recording's last cycle.",
		details:  "It starts from an empty state, needs no driver, and changes nothing. It runs the collectors that were on in the recording.",
		examples: []string{"replay gpus.jsonl"},
		define: func(c *kingpin.CmdClause) {
			c.Arg("file", "What record printed; /dev/stdin reads a pipe.").Required().StringVar(&path)
		},
		general: []string{"unsupported", "collector.energy.shared", "collector.process.retention"},
		run:     func(_ context.Context, o *options, _ *slog.Logger) int { return report(o.replay(path), exitFailed) },
	}
}

func (o *options) replay(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var state fold.State
	var view *fold.View
	var last *recording.Cycle
	if err := recording.Read(file, func(c *recording.Cycle) {
		if last != nil && last.BootID != c.BootID {
			state = fold.State{}
		}
		state, view = fold.Fold(state, &c.Observation, o.Fold)
		last = c
	}); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}

	o.Collectors = slices.DeleteFunc(collector.All(), func(c collector.Collector) bool {
		return !o.collectorIsOn(c.Name, slices.Contains(last.Collectors, c.Name))
	})
	if err := o.settleDCGMExporter(); err != nil {
		return err
	}
	_, err = os.Stdout.Write(collector.Text(collector.Render(o.Collectors, view, o.Render)...))
	return err
}
