package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/alecthomas/kingpin/v2"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/events"
	"gpu-textfile-collector/internal/report/selection"
	"gpu-textfile-collector/internal/report/text"
	"gpu-textfile-collector/internal/write/history"
)

type eventsFlags struct {
	since, until, by, format string
	hosts                    selection.Patterns
	gpus, paths              []string
	users                    bool
}

func eventsCommand() *command {
	var flags eventsFlags
	return &command{
		name: "events", summary: "Print the history of faults, which outlives reboots.",
		details: "Each fault with its Xids and problems, the kernel's line, the GPU's serial, and who was on it. " +
			"It reads this host's events, or those gathered from any number of hosts.",
		examples: []string{"events --since=7d", "events --by=gpu /srv/gpu-usage", "events --gpu=1650000000001 --no-users --format=json"},
		general:  []string{"data.directory", defaultsFlag}, ofService: true,
		define: func(c *kingpin.CmdClause) {
			definePeriod(c, &flags.since, &flags.until)
			defineFilter(c, "host", &flags.hosts)
			c.Flag("gpu", "Only this GPU, by its index, UUID, serial or PCI address. Repeat it for several.").PlaceHolder("ID").StringsVar(&flags.gpus)
			c.Flag("by", "gpu counts the faults of each card, the worst card first.").PlaceHolder("KEY").HintOptions("gpu").EnumVar(&flags.by, "gpu")
			c.Flag("users", "Name the people and programs that were on a GPU (default: on). Turn it off for a vendor.").Default("true").BoolVar(&flags.users)
			c.Flag("format", "text, or json for JSON Lines.").Default("text").EnumVar(&flags.format, "text", "json")
			definePaths(c, &flags.paths)
		},
		run: func(ctx context.Context, o *options, _ *slog.Logger) int {
			period, periodErr := selection.ParsePeriod(flags.since, flags.until, "", time.Now())
			emptyErr := o.refuseEmpty(map[string][]string{"since": {flags.since}, "until": {flags.until}, "host": flags.hosts, "gpu": flags.gpus})
			err := cmp.Or(emptyErr, periodErr, restoreDashes(flags.paths))
			if err == nil && period != (selection.Period{}) {
				err = checkTimeZone()
			}
			if err != nil {
				return report(err, exitUsage)
			}
			return report(untilSignal(ctx, func() error { return o.printEvents(&flags, period) }), exitFailed)
		},
	}
}

func (o *options) printEvents(flags *eventsFlags, period selection.Period) error {
	keep := func(e *health.Event) bool { return period.Contains(e.Time) && flags.hosts.Match(e.Host) }
	found, err := o.readArchive(&archive.Reader{KeepEvent: keep}, flags.paths)
	if err != nil {
		return err
	}
	defer warn(found.Skipped...)

	lines := found.Events
	if len(flags.gpus) > 0 {
		lines = events.OfGPUs(lines, o.withOwnUUIDs(flags))
	}
	if !flags.users {
		events.RemoveUsers(lines)
	}
	out := bufio.NewWriter(os.Stdout)
	return cmp.Or(o.writeEvents(out, lines, flags, period), out.Flush())
}

// withOwnUUIDs adds those of this host's GPUs that are named by index, since not every event has one.
func (o *options) withOwnUUIDs(flags *eventsFlags) []string {
	ids := slices.Clone(flags.gpus)
	if len(flags.paths) > 0 {
		return ids
	}
	for _, gpu := range o.savedState().GPUs {
		if slices.Contains(flags.gpus, strconv.Itoa(gpu.Index)) {
			ids = append(ids, gpu.UUID)
		}
	}
	return ids
}

func (o *options) writeEvents(out *bufio.Writer, lines []history.Line, flags *eventsFlags, period selection.Period) error {
	if flags.format == "json" && flags.by == "" {
		return events.WriteJSON(out, lines)
	}
	if flags.format == "json" {
		return events.WriteJSON(out, events.ByGPU(lines))
	}

	page := text.NewPage(scrollingScreen())
	if flags.by == "" {
		events.AddFaults(page, lines, time.Local)
	} else {
		events.AddCards(page, events.ByGPU(lines), time.Local)
	}
	if page.Len() == 0 {
		where := " in " + o.DataDir
		if len(flags.paths) > 0 {
			where = " in these files"
		}
		if len(flags.gpus) > 0 || len(flags.hosts) > 0 {
			where += " that matches the filters"
		}
		page.Paragraph(text.Cell{}, "No fault is recorded"+where+period.Phrase()+".")
	}
	_, err := fmt.Fprint(out, page)
	return err
}
