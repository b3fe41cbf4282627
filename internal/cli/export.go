package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/model"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/events"
	"gpu-textfile-collector/internal/report/selection"
	"gpu-textfile-collector/internal/write/records"
)

func exportCommand() *command {
	var since string
	return &command{
		name: "export", summary: "Print this host's usage records and events, to gather them in one place.",
		details: "The output is JSON Lines, which usage and events read. Save each export under a new name: " +
			"what is in several of them counts once.",
		examples: []string{"export --since=7d >node1-2026-11-08.jsonl"},
		general:  []string{"data.directory", defaultsFlag}, ofService: true,
		define: func(c *kingpin.CmdClause) { defineSince(c, &since) },
		run: func(ctx context.Context, o *options, _ *slog.Logger) int {
			period, err := selection.ParsePeriod(since, "", "", time.Now())
			if err := cmp.Or(checkTimeZone(), o.refuseEmpty(map[string][]string{"since": {since}}), err); err != nil {
				return report(err, exitUsage)
			}
			return report(untilSignal(ctx, func() error { return o.export(period) }), exitFailed)
		},
	}
}

func (o *options) export(period selection.Period) error {
	out := bufio.NewWriter(os.Stdout)
	found, err := o.readOwnData(&archive.Reader{
		Period:    period,
		Records:   &recordPrinter{out, period},
		KeepEvent: func(e *health.Event) bool { return period.Contains(e.Time) },
	})
	if errors.Is(err, errNoUsage) {
		warn(err.Error())
	} else if err != nil {
		return err
	}
	warn(found.Skipped...)
	if err := cmp.Or(events.WriteJSON(out, found.Events), out.Flush()); err != nil {
		return err
	}
	if found.EventsErr != nil {
		return fmt.Errorf("the export lacks the events: %w", found.EventsErr)
	}
	return nil
}

// A recordPrinter prints each record that touches the period, whole.
type recordPrinter struct {
	out    *bufio.Writer
	period selection.Period
}

func (p *recordPrinter) Add(r *model.Record) error {
	if from, until := p.period.Clip(r.Start, r.End); from >= until {
		return nil
	}
	_, err := p.out.Write(records.AppendLine(p.out.AvailableBuffer(), r))
	return err
}

// Reset has nothing to undo: whoever reads the lines takes the latest copy of each record.
func (p *recordPrinter) Reset() {}
