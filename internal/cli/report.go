package cli

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"

	"github.com/alecthomas/kingpin/v2"
	"golang.org/x/sys/unix"

	"gpu-textfile-collector/internal/fold/health"
	"gpu-textfile-collector/internal/report/archive"
	"gpu-textfile-collector/internal/report/page"
	"gpu-textfile-collector/internal/report/usage"
)

var errPageOnTerminal = errors.New("report prints an HTML page; add >report.html to save it, and open that file in a browser")

func reportCommand() *command {
	var flags usage.Flags
	var paths []string
	return &command{
		name: "report", summary: "Print an HTML page with charts for a host, a fleet or a job.",
		details: "It reads the same records and events as usage, and shows the same figures. The page loads nothing from the network.",
		examples: []string{
			`report --since="yesterday 22:00" >night.html`,
			"report --month=last --price.gpu-hour=2.5 /srv/gpu-usage >month.html",
			"report --workload=4711 /srv/gpu-usage >job.html",
		},
		general: []string{"price.", "data.directory", defaultsFlag}, ofService: true,
		define: func(c *kingpin.CmdClause) {
			defineSelection(c, &flags)
			definePaths(c, &paths)
		},
		run: func(ctx context.Context, o *options, _ *slog.Logger) int {
			query, err := o.newQuery(flags)
			if err := cmp.Or(err, restoreDashes(paths)); err != nil {
				return report(err, exitUsage)
			}
			if isTerminal(unix.Stdout) {
				return report(errPageOnTerminal, exitUsage)
			}
			return report(untilSignal(ctx, func() error { return o.printPage(query, paths) }), exitFailed)
		},
	}
}

func (o *options) printPage(query *usage.Query, paths []string) error {
	sums := page.New(query)
	reader := &archive.Reader{Period: query.Period, Records: sums, KeepEvent: func(e *health.Event) bool {
		// A problem that began before the period may have lasted into it.
		return e.Problem != "" || query.Contains(e.Time)
	}}
	found, err := o.readArchive(reader, paths)
	if err != nil {
		return err
	}
	result, err := sums.Page(found)
	if err != nil {
		return err
	}
	for _, message := range result.Warnings {
		warn("incomplete: " + message)
	}
	return result.Write(os.Stdout)
}
