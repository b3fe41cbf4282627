package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/collector"
	"gpu-textfile-collector/internal/fold"
	"gpu-textfile-collector/internal/recording"
)

func replayCommand() *command {
	var path string
	return &command{
		name: "replay", summary: "Print the metrics of a recording's last cycle.",
		details:  "It starts from an empty state, needs no driver, and changes nothing. It runs the collectors that were on in the recording.",
		examples: []string{"replay gpus.jsonl"},
		define: func(c *kingpin.CmdClause) {
			c.Arg("file", "The output of record. To read a pipe, name /dev/stdin.").Required().StringVar(&path)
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
	err = recording.Read(file, func(c *recording.Cycle) {
		if last != nil && last.BootID != c.BootID {
			state = fold.State{}
		}
		state, view = fold.Fold(state, &c.Observation, o.Fold)
		last = c
	})
	if err != nil {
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
